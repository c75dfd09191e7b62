/** A proposal in the diff editor. Closing that applies nothing. */

import * as vscode from "vscode";
import { snapshot, type NewErrors } from "./errors";
import { changedFiles, hunksOf, kindOf, nameOf } from "./proposal";
import type { Origin, Proposal, ProposedFile } from "./protocol";
import { withoutLinks, type Server } from "./server";

export const SCHEME = "deskmate-proposal";

export class Review implements vscode.TextDocumentContentProvider {
  pending?: Proposal;
  private origin: Origin = {};
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;

  constructor(
    private readonly server: Server,
    private readonly errors: NewErrors,
  ) {}

  provideTextDocumentContent(uri: vscode.Uri): string {
    const file = this.pending?.files.find(({ path }) => `/${path}` === uri.path);
    return (uri.query.startsWith("before") ? file?.before : file?.after) ?? "";
  }

  async offer(proposal: Proposal, origin: Origin): Promise<void> {
    await this.set(proposal);
    this.origin = origin;
    await this.open();
    proposal.warnings.forEach(
      (warning) => void vscode.window.showWarningMessage(withoutLinks(warning)),
    );
  }

  /** `id` names a proposal that a later turn has replaced. */
  async withdraw(id: string): Promise<void> {
    if (this.pending?.id === id) await this.set(undefined);
  }

  /** A tab for each file, with the first in front. */
  async open(): Promise<void> {
    for (const file of this.pending?.files.toReversed() ?? []) await this.show(file.path);
  }

  async show(path: string): Promise<void> {
    const file = this.pending?.files.find((each) => each.path === path);
    if (!file) return;
    const kind = kindOf(file);
    await vscode.commands.executeCommand(
      "vscode.diff",
      this.uri(file, "before"),
      this.uri(file, "after"),
      `${nameOf(file)} (proposed${kind === "changed" ? "" : `, ${kind}`})`,
      { preview: false },
    );
  }

  async acceptFiles(): Promise<void> {
    const proposal = this.pending;
    const items = proposal?.files.map((file) => ({
      hunks: hunksOf(proposal, file),
      label: nameOf(file),
      description: kindOf(file),
    }));
    await this.acceptSome(items ?? [], "Tick the files to accept; the rest is dropped");
  }

  async acceptHunks(): Promise<void> {
    const proposal = this.pending;
    const items = proposal?.hunks.map(({ path, line, old, new: added, operation }, index) => {
      const file = operation && proposal.files.find((each) => each.path === path);
      return {
        hunks: [index],
        label: file ? nameOf(file) : `${path}:${line}`,
        description: file ? kindOf(file) : `−${old.length} +${added.length}`,
        detail: [...added, ...old].find((text) => text.trim())?.trim(),
      };
    });
    await this.acceptSome(items ?? [], "Tick the hunks to accept; the rest is dropped");
  }

  async resolve(accept: boolean, hunks?: number[]): Promise<void> {
    const [proposal, origin] = [this.pending, this.origin];
    if (!proposal) return;
    // An open document is synced at every keystroke, so the server has it as it is now.
    const existing = accept ? proposal.files.filter((file) => !file.isNew) : [];
    await Promise.allSettled(
      existing.map(async (file) =>
        vscode.workspace.openTextDocument(vscode.Uri.parse(file.oldUri ?? file.uri)),
      ),
    );
    const before = snapshot(changedFiles(proposal, hunks));
    const { outcome, message } = await this.server.request<{ outcome: string; message: string }>(
      "deskmate/resolveProposal",
      { id: proposal.id, accept, hunks },
    );
    proposal.verdict = message;
    if (outcome === "applied") this.errors.watch(origin, before);
    this.changed.fire();
    if (outcome === "applied" || outcome === "declined") {
      if (proposal === this.pending) await this.set(undefined);
      vscode.window.setStatusBarMessage(message, 6000);
    } else {
      void vscode.window.showWarningMessage(withoutLinks(message));
    }
  }

  private async acceptSome(
    items: (vscode.QuickPickItem & { hunks: number[] })[],
    placeHolder: string,
  ): Promise<void> {
    const proposal = this.pending;
    const chosen = await vscode.window.showQuickPick(items, { canPickMany: true, placeHolder });
    const hunks = chosen?.flatMap((item) => item.hunks);
    if (hunks?.length && proposal === this.pending) await this.resolve(true, hunks);
  }

  private async set(proposal?: Proposal): Promise<void> {
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    await vscode.window.tabGroups.close(
      tabs.filter(
        ({ input }) => input instanceof vscode.TabInputTextDiff && input.modified.scheme === SCHEME,
      ),
    );
    this.pending = proposal;
    await vscode.commands.executeCommand("setContext", "deskmate.hasProposal", Boolean(proposal));
    await vscode.commands.executeCommand(
      "setContext",
      "deskmate.fileCount",
      proposal?.files.length,
    );
    this.changed.fire();
  }

  private uri(file: ProposedFile, side: "before" | "after"): vscode.Uri {
    return vscode.Uri.from({
      scheme: SCHEME,
      path: `/${file.path}`,
      query: `${side}-${this.pending?.id}`,
    });
  }
}
