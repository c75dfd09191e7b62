/** The extension's side of the chat view. */

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { Citations } from "./citations";
import type { Draft } from "./draft";
import type { NewErrors } from "./errors";
import { codeEditor, describePlace, workspaceOf } from "./place";
import type { Completion, FromView, ToView } from "./protocol";
import type { Review } from "./review";
import { messageOf, withoutLinks, type Server } from "./server";
import type { Thread } from "./thread";

const LONGEST_DIFF = 20_000;

export class ChatView implements vscode.WebviewViewProvider {
  private view?: vscode.WebviewView;
  private due?: NodeJS.Timeout;

  constructor(
    private readonly home: vscode.Uri,
    private readonly server: Server,
    private readonly thread: Thread,
    private readonly review: Review,
    private readonly errors: NewErrors,
    private readonly draft: Draft,
    private readonly citations: Citations,
  ) {}

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.onDidDispose(() => (this.view = undefined));
    view.webview.options = { enableScripts: true, localResourceRoots: [this.home] };
    view.webview.html = this.page(view.webview);
    view.webview.onDidReceiveMessage((message: FromView) =>
      this.handle(message).catch((error: unknown) =>
        vscode.window.showWarningMessage(withoutLinks(messageOf(error))),
      ),
    );
  }

  async focus(): Promise<void> {
    await vscode.commands.executeCommand("deskmate.view.focus");
    this.post({ kind: "focus" });
  }

  /** At most twenty times a second, however fast the model is. */
  readonly refresh = (): void => {
    this.due ??= setTimeout(() => {
      this.due = undefined;
      const turns = this.thread.turns.map((turn) => ({
        ...turn,
        proposal: turn.proposal && {
          ...turn.proposal,
          hunks: [],
          diff: turn.proposal.diff.slice(0, LONGEST_DIFF),
          message: this.review.verdicts.get(turn.proposal.id) ?? turn.proposal.message,
          files: turn.proposal.files.map((file) => ({ ...file, before: "", after: "" })),
        },
      }));
      this.post({
        kind: "state",
        turns,
        pending: [...this.review.pending.keys()],
        newErrors: this.errors.count,
        context: describePlace(),
      });
    }, 50);
  };

  private post(message: ToView): void {
    void this.view?.webview.postMessage(message);
  }

  private async handle(message: FromView): Promise<unknown> {
    switch (message.kind) {
      case "ready":
        this.refresh();
        return this.thread.enter(this.thread.workspace ?? workspaceOf());
      case "draft":
        return this.draft.changed(message.text, this.thread.place);
      case "send":
        this.draft.cancel();
        return this.thread.send(message.text, this.thread.place());
      case "retry":
        return this.thread.retry();
      case "complete": {
        const params = { text: message.text, workspace: this.thread.place().workspace };
        const found = await this.server.hint<{ items: Completion[] }>("deskmate/complete", params);
        return this.post({ kind: "completions", typed: message.text, items: found?.items ?? [] });
      }
      case "open":
        return (
          this.thread.workspace && this.citations.open(this.thread.workspace, message.citation)
        );
      case "showFile":
        return this.review.show(message.path, message.id);
      case "copy":
        return vscode.env.clipboard.writeText(message.text);
      case "insert": {
        const editor = codeEditor();
        return editor?.edit((edit) => edit.insert(editor.selection.active, message.text));
      }
      default:
        return vscode.commands.executeCommand(
          `deskmate.${message.kind}`,
          "id" in message ? message.id : undefined,
        );
    }
  }

  private page(webview: vscode.Webview): string {
    const nonce = randomUUID();
    const url = (path: string) =>
      webview.asWebviewUri(vscode.Uri.joinPath(this.home, path)).toString();
    return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="UTF-8">
  <meta http-equiv="Content-Security-Policy" content="default-src 'none'; form-action 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'">
  <link rel="stylesheet" href="${url("media/chat.css")}">
</head>
<body>
  <p id="welcome">Ask about this workspace. Type <code>/</code> for commands, and <code>@</code> for files and symbols.</p>
  <main id="turns" role="log" aria-label="Conversation"></main>
  <form>
    <ul id="completions" role="listbox" aria-label="Completions" hidden></ul>
    <button id="errors" type="button" hidden></button>
    <textarea aria-label="Message" aria-controls="completions" placeholder="Ask Deskmate"></textarea>
    <div class="row">
      <span id="context"></span>
      <button id="stop" type="button" hidden>Stop</button>
      <button id="send" type="button" class="primary">Send</button>
    </div>
  </form>
  <script nonce="${nonce}" src="${url("dist/chat.js")}"></script>
</body>
</html>`;
  }
}
