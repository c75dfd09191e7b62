/** A proposal in the diff editor. Closing that applies nothing. */

import * as vscode from "vscode";
import type { Proposal, ProposedFile } from "./protocol";
import { withoutLinks, type Server } from "./server";

export const SCHEME = "deskmate-proposal";

export class Review implements vscode.TextDocumentContentProvider {
  pending?: Proposal;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;

  constructor(private readonly server: Server) {}

  provideTextDocumentContent(uri: vscode.Uri): string {
    const file = this.pending?.files.find(({ path }) => `/${path}` === uri.path);
    return (uri.query.startsWith("before") ? file?.before : file?.after) ?? "";
  }

  async offer(proposal: Proposal): Promise<void> {
    await this.set(proposal);
    await this.open();
    proposal.warnings.forEach(
      (warning) => void vscode.window.showWarningMessage(withoutLinks(warning)),
    );
  }

  /** A tab for each file, with the first in front. */
  async open(): Promise<void> {
    for (const file of this.pending?.files.toReversed() ?? []) {
      const title = `${file.path} (proposed${file.isNew ? ", new" : ""})`;
      await vscode.commands.executeCommand(
        "vscode.diff",
        this.uri(file, "before"),
        this.uri(file, "after"),
        title,
        { preview: false },
      );
    }
  }

  async acceptHunks(): Promise<void> {
    const proposal = this.pending;
    const items = (proposal?.hunks ?? []).map((hunk, index) => ({
      index,
      label: `${hunk.path}:${hunk.line}`,
      description: `−${hunk.old.length} +${hunk.new.length}`,
      detail: [...hunk.new, ...hunk.old].find((line) => line.trim())?.trim(),
    }));
    const options = { canPickMany: true, placeHolder: "Tick the hunks to accept" } as const;
    const chosen = await vscode.window.showQuickPick(items, options);
    if (chosen?.length && proposal === this.pending)
      await this.resolve(
        true,
        chosen.map(({ index }) => index),
      );
  }

  async resolve(accept: boolean, hunks?: number[]): Promise<void> {
    const proposal = this.pending;
    if (!proposal) return;
    // An open document is synced at every keystroke, so the server has it as it is now.
    const existing = accept ? proposal.files.filter((file) => !file.isNew) : [];
    await Promise.allSettled(
      existing.map(async (file) => vscode.workspace.openTextDocument(vscode.Uri.parse(file.uri))),
    );
    const { outcome, message } = await this.server.request<{ outcome: string; message: string }>(
      "deskmate/resolveProposal",
      { id: proposal.id, accept, hunks },
    );
    proposal.verdict = message;
    this.changed.fire();
    if (outcome === "applied" || outcome === "declined") {
      if (proposal === this.pending) await this.set(undefined);
      vscode.window.setStatusBarMessage(message, 6000);
    } else {
      void vscode.window.showWarningMessage(withoutLinks(message));
    }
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
