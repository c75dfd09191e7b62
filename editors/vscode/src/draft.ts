/** Tells the server what is being typed, so that it can evaluate the prompt ahead of time. */

import * as vscode from "vscode";
import type { Place } from "./protocol";
import type { Server } from "./server";
import type { Thread } from "./thread";

const EVERY_MS = 500;

export class Draft {
  private due?: NodeJS.Timeout;
  private latest?: () => void;

  constructor(
    private readonly server: Server,
    private readonly thread: Thread,
  ) {}

  /** Prepares the latest text now and then, since a fluent typist makes no pause. */
  changed(text: string, locate: () => Place): void {
    this.latest = () => text && this.prepare(text, locate());
    this.due ??= setTimeout(() => {
      this.due = undefined;
      this.latest?.();
    }, EVERY_MS);
  }

  cancel(): void {
    clearTimeout(this.due);
    this.due = undefined;
  }

  /** Asks for the rest of a message that starts with `prefix`. Dismissal gives nothing. */
  async input(prompt: string, prefix: string, place: Place): Promise<string | undefined> {
    const box = Object.assign(vscode.window.createInputBox(), { prompt });
    box.onDidChangeValue((typed) => this.changed(prefix + typed.trim(), () => place));
    this.cancel();
    this.prepare(prefix, place);
    const message = await new Promise<string | undefined>((resolve) => {
      box.onDidAccept(() => resolve((prefix + box.value.trim()).trim()));
      box.onDidHide(() => resolve(undefined));
      box.show();
    });
    box.dispose();
    this.cancel();
    return message;
  }

  private prepare(text: string, place: Place): void {
    this.server.prepare({ ...place, text, thread: this.thread.nameIn(place.workspace) });
  }
}
