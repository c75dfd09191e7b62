/** `deskmate/save`: what LSP cannot ask for. It follows an accepted edit, or the undo of one. */

import { existsSync } from "node:fs";
import { chmod, mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout } from "node:timers/promises";
import * as vscode from "vscode";

const RELOAD_MILLISECONDS = 5000;

interface File {
  uri: string;
  /** In Base64. Without it, the document is saved. */
  data?: string;
  mode?: number;
  isNew: boolean;
}

export async function saveFiles({ files }: { files: File[] }): Promise<{ failures: string[] }> {
  const failures = [];
  for (const file of files) {
    const uri = vscode.Uri.parse(file.uri);
    try {
      await save(uri, file);
    } catch (error) {
      failures.push(`${vscode.workspace.asRelativePath(uri, false)} ${(error as Error).message}`);
    }
  }
  return { failures };
}

async function save(uri: vscode.Uri, { data, mode, isNew }: File): Promise<void> {
  const document = vscode.workspace.textDocuments.find(
    (each) => each.uri.toString() === uri.toString(),
  );
  if (data === undefined) {
    if (document?.isDirty && !(await document.save())) throw new Error("could not be saved");
    return;
  }
  if (document?.isDirty) throw new Error("has unsaved text");
  if (isNew && existsSync(uri.fsPath)) throw new Error("exists already");
  await mkdir(dirname(uri.fsPath), { recursive: true });
  const bytes = Buffer.from(data, "base64");
  await writeFile(uri.fsPath, bytes, { mode });
  if (mode !== undefined) await chmod(uri.fsPath, mode);
  if (document) await reloaded(document, new TextDecoder().decode(bytes));
}

/** Until its watcher tells VS Code, the server would be given the old text. */
async function reloaded(document: vscode.TextDocument, text: string): Promise<void> {
  const { version } = document;
  const deadline = Date.now() + RELOAD_MILLISECONDS;
  const isOld = () => document.version === version && !document.isClosed;
  while (isOld() && document.getText() !== text && Date.now() < deadline) await setTimeout(20);
}
