/** Errors that other extensions find in the changed files after an accept. */

import * as vscode from "vscode";
import type { FileName, Origin } from "./protocol";

const [WATCH_MS, SETTLE_MS, MOST] = [30_000, 1000, 10];

type Snapshot = { path: string; uri: string; known: Set<string> }[];
interface Watch {
  origin: Origin;
  before: Snapshot;
  deadline: number;
  /** Set once they have been offered. */
  count?: number;
}

export class NewErrors implements vscode.Disposable {
  private current?: Watch;
  private due?: NodeJS.Timeout;
  private readonly listener = vscode.languages.onDidChangeDiagnostics(() => this.lookSoon());
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;

  dispose(): void {
    clearTimeout(this.due);
    this.listener.dispose();
  }

  /** How many are on offer. */
  get count(): number {
    return this.current?.count ?? 0;
  }

  watch(origin: Origin, before: Snapshot): void {
    this.set({ origin, before, deadline: Date.now() + WATCH_MS });
    this.lookSoon();
  }

  /** The follow-up, with the errors as they are now. */
  take(): { message: string; origin: Origin } | undefined {
    const watch = this.current;
    if (!watch?.count) return;
    this.set(undefined);
    const lines = newSince(watch.before).slice(0, MOST);
    if (!lines.length) return;
    return { message: ["Fix these errors:", ...lines].join("\n"), origin: watch.origin };
  }

  /** Once the diagnostics have settled, since servers see the files one by one. */
  private lookSoon(): void {
    if (!this.current || (!this.count && Date.now() > this.current.deadline)) return;
    clearTimeout(this.due);
    this.due = setTimeout(() => this.look(), SETTLE_MS);
  }

  private look(): void {
    const watch = this.current;
    const count = watch ? newSince(watch.before).length : 0;
    if (!watch || count === this.count) return;
    if (watch.count === undefined) void announce(count);
    this.set({ ...watch, count });
  }

  private set(watch?: Watch): void {
    this.current = watch;
    void vscode.commands.executeCommand("setContext", "deskmate.hasNewErrors", this.count > 0);
    this.changed.fire();
  }
}

export function snapshot(files: FileName[]): Snapshot {
  return files
    .filter(({ uri }) => uri.startsWith("file:"))
    .map(({ path, uri, oldUri }) => ({
      path,
      uri,
      known: new Set(errorsIn(oldUri ?? uri).map(({ message }) => message)),
    }));
}

/** By message, since an edit moves the lines of the old ones. */
function newSince(before: Snapshot): string[] {
  const lines = before.flatMap(({ path, uri, known }) =>
    errorsIn(uri)
      .filter(({ message }) => !known.has(message))
      .map(
        ({ range, message }) =>
          `${path}:${range.start.line + 1}: ${message.replace(/\s+/g, " ").trim()}`,
      ),
  );
  return [...new Set(lines)];
}

function errorsIn(uri: string): vscode.Diagnostic[] {
  return vscode.languages
    .getDiagnostics(vscode.Uri.parse(uri))
    .filter(({ severity }) => severity === vscode.DiagnosticSeverity.Error)
    .sort((a, b) => a.range.start.line - b.range.start.line);
}

async function announce(count: number): Promise<void> {
  const message = `The changed files have ${count} new ${count === 1 ? "error" : "errors"}.`;
  if (await vscode.window.showInformationMessage(message, "Ask for a Fix"))
    await vscode.commands.executeCommand("deskmate.fixErrors");
}
