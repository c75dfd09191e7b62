/** Renames, deletes and exports the thread that the chat is in. */

import * as vscode from "vscode";
import { workspaceOf } from "./place";
import type { Server } from "./server";
import type { Thread } from "./thread";

export class Upkeep {
  constructor(
    private readonly server: Server,
    private readonly thread: Thread,
  ) {}

  async rename(): Promise<void> {
    const { workspace, thread, title } = await this.stored();
    const name = await vscode.window.showInputBox({ prompt: "Thread name", value: title });
    if (!name) return;
    const params = { workspace, thread, name };
    const renamed = await this.change<{ thread: string }>("deskmate/renameThread", params);
    await this.thread.replace(workspace, thread, renamed.thread);
    vscode.window.setStatusBarMessage(`The thread is now “${renamed.thread}”.`, 6000);
  }

  async delete(): Promise<void> {
    const { workspace, thread, title } = await this.stored();
    const question = `Delete the thread “${title}”?`;
    const choice = await vscode.window.showWarningMessage(question, { modal: true }, "Delete");
    if (choice !== "Delete") return;
    await this.change("deskmate/deleteThread", { workspace, thread });
    await this.thread.replace(workspace, thread, undefined);
  }

  async export(): Promise<void> {
    const { workspace, thread } = await this.stored();
    const { markdown } = await this.server.request<{ markdown: string }>("deskmate/exportThread", {
      workspace,
      thread,
    });
    await vscode.window.showTextDocument(
      await vscode.workspace.openTextDocument({ language: "markdown", content: markdown }),
    );
  }

  private async stored(): Promise<{ workspace?: string; thread: string; title: string }> {
    const workspace = this.thread.workspace ?? workspaceOf();
    const name = this.thread.nameIn(workspace);
    const found = (await this.thread.list(workspace)).find((each) => each.name === name);
    if (!found) throw new Error("This thread has no turns yet.");
    return { workspace, thread: found.name, title: found.title };
  }

  /** A running turn would be stored under the old name, and so bring that thread back. */
  private change<T>(method: string, params: object): Promise<T> {
    if (this.server.isBusy) throw new Error("Wait for the answer, or stop it.");
    return this.server.request<T>(method, params);
  }
}
