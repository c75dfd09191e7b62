/** Wires the parts together, and names the commands. The logic is the server's. */

import * as vscode from "vscode";
import { ChatView } from "./chatView";
import { InlineAnswers } from "./inline";
import { currentPlace, workspaceOf } from "./place";
import type { Place } from "./protocol";
import { Review, SCHEME } from "./review";
import { messageOf, Server, withoutLinks } from "./server";
import { showStatus } from "./statusItem";
import { Thread } from "./thread";

const ACTIONS = [
  "explain",
  "summarize",
  "edit",
  "fix",
  "docstring",
  "annotate",
  "simplify",
  "tests",
];

export function activate(context: vscode.ExtensionContext): void {
  const server: Server = new Server(({ text, ...place }) => {
    const uri = place.textDocument && vscode.Uri.parse(place.textDocument.uri);
    void act(text, { ...place, workspace: workspaceOf(uri) });
  });
  const review = new Review(server);
  const thread = new Thread(server, review, context.workspaceState);
  const chat = new ChatView(context.extensionUri, server, thread, review);
  const inline = new InlineAnswers(server);
  const item = vscode.window.createStatusBarItem("deskmate", vscode.StatusBarAlignment.Right);

  async function act(command: string, place: Place): Promise<void> {
    if (command === "/explain" || command === "/summarize") return inline.ask(command, place);
    const instruction =
      command === "/edit"
        ? await vscode.window.showInputBox({ prompt: "What should change?" })
        : "";
    if (instruction === undefined) return;
    const turn = await thread.send(`${command} ${instruction}`.trim(), place);
    if (!turn.proposal)
      void vscode.window.showWarningMessage(withoutLinks(turn.error ?? turn.answer));
  }

  async function pickModel(): Promise<void> {
    type Model = { name: string; detail: string; current: boolean };
    const items = server.request<{ models: Model[] }>("deskmate/models", {}).then(({ models }) =>
      models.map((model) => ({
        label: model.name,
        description: model.current ? "in use" : "",
        detail: model.detail,
      })),
    );
    const chosen = await vscode.window.showQuickPick(items, { placeHolder: "Model" });
    if (chosen) await server.request("deskmate/selectModel", { name: chosen.label });
  }

  const commands: Record<string, (comments: vscode.CommentThread) => unknown> = {
    ...Object.fromEntries(ACTIONS.map((name) => [name, () => act(`/${name}`, currentPlace())])),
    chat: () => chat.focus(),
    commit: () => Promise.all([chat.focus(), thread.send("/commit", currentPlace())]),
    newThread: () => thread.open(workspaceOf()).then(() => chat.focus()),
    pickThread: () => thread.pick(workspaceOf()).then(() => chat.focus()),
    pickModel,
    stop: () => server.stop(),
    restart: () => server.restart(),
    review: () => review.open(),
    accept: () => review.resolve(true),
    acceptHunks: () => review.acceptHunks(),
    reject: () => review.resolve(false),
    dismiss: (comments) => inline.dismiss(comments),
    continueInChat: async (comments) => {
      const answer = await inline.dismiss(comments);
      await thread.open(answer?.place.workspace, answer?.turn.thread);
      await chat.focus();
    },
  };

  context.subscriptions.push(
    server,
    inline,
    item,
    server.onStatus((status) => showStatus(item, status)),
    thread.onChange(chat.refresh),
    review.onChange(chat.refresh),
    vscode.window.onDidChangeActiveTextEditor(chat.refresh),
    vscode.window.onDidChangeTextEditorSelection(chat.refresh),
    vscode.workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration("deskmate") && server.restart(),
    ),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, review),
    vscode.window.registerWebviewViewProvider("deskmate.view", chat, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(
        `deskmate.${name}`,
        async (comments: vscode.CommentThread) => {
          try {
            await run(comments);
          } catch (error) {
            void vscode.window.showErrorMessage(withoutLinks(messageOf(error)));
          }
        },
      ),
    ),
  );
  void server.restart();
}
