/**
 * `workspace/applyEdit`: all of an edit, or none of it.
 *
 * The language client checks only versions. VS Code then runs file operations and text edits in
 * batches, keeps those before one that fails, and deletes a file whatever its unsaved text.
 */

import { accessSync, constants, existsSync, statSync } from "node:fs";
import { chmod, readFile, rmdir } from "node:fs/promises";
import { dirname } from "node:path";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";

type Change = NonNullable<lsp.WorkspaceEdit["documentChanges"]>[number];
/** Takes one change back, if it was made. */
type Undo = () => Promise<unknown>;

const { workspace } = vscode;
const parse = (uri: string) => vscode.Uri.parse(uri);

/** As one `WorkspaceEdit`, so that VS Code's Undo takes it back across files. */
export async function applyWhole(
  changes: Change[],
  edit: vscode.WorkspaceEdit,
): Promise<lsp.ApplyWorkspaceEditResult> {
  let undos: Undo[];
  try {
    undos = await Promise.all(changes.map(prepareUndo));
    changes.forEach(check); // nothing is awaited from here to the edit, so no typing slips in
  } catch (error) {
    return { applied: false, failureReason: (error as Error).message };
  }
  if (await workspace.applyEdit(edit).then(Boolean, () => false)) return { applied: true };
  let failureReason = "VS Code could not make one of the changes";
  for (const undo of undos.toReversed())
    await undo().catch(() => (failureReason = "VS Code could neither finish it nor take it back"));
  return { applied: false, failureReason };
}

function check(change: Change): void {
  if (lsp.TextDocumentEdit.is(change)) {
    const { uri, version } = change.textDocument;
    ensure(!version || opened(uri)?.version === version, uri, "has changed");
    return;
  }
  const touched = change.kind === "rename" ? [change.oldUri, change.newUri] : [change.uri];
  for (const uri of touched) ensure(hasWritableFolder(uri), uri, "is not in a writable folder");
  if (change.kind === "delete") {
    ensure(!opened(change.uri)?.isDirty, change.uri, "has unsaved text");
  } else {
    const target = change.kind === "rename" ? change.newUri : change.uri;
    ensure(!exists(target) && !opened(target)?.isDirty, target, "exists already");
  }
}

async function prepareUndo(change: Change): Promise<Undo> {
  if (lsp.TextDocumentEdit.is(change)) return prepareTextUndo(change);
  if (change.kind === "delete") {
    const uri = parse(change.uri);
    const [{ mode }, contents] = [statSync(uri.fsPath), await readFile(uri.fsPath)];
    return async () => {
      if (exists(change.uri)) return;
      await run((edit) => edit.createFile(uri, { contents }));
      await chmod(uri.fsPath, mode);
    };
  }
  const target = change.kind === "rename" ? change.newUri : change.uri;
  const folders = missingFolders(parse(target).fsPath);
  return async () => {
    if (exists(target) && change.kind === "create")
      await run((edit) => edit.deleteFile(parse(target)));
    if (exists(target) && change.kind === "rename" && !exists(change.oldUri))
      await run((edit) => edit.renameFile(parse(target), parse(change.oldUri)));
    for (const folder of folders) await rmdir(folder).catch(() => undefined);
  };
}

async function prepareTextUndo({ textDocument, edits }: lsp.TextDocumentEdit): Promise<Undo> {
  const uri = parse(textDocument.uri);
  if (!opened(textDocument.uri) && !exists(textDocument.uri)) return () => Promise.resolve();
  const document = await workspace.openTextDocument(uri);
  const before = document.getText();
  const offset = ({ line, character }: lsp.Position) =>
    document.offsetAt(new vscode.Position(line, character));
  const after = edits
    .toSorted((a, b) => offset(a.range.start) - offset(b.range.start))
    .reduceRight(
      (text, { range, newText }) =>
        text.slice(0, offset(range.start)) + newText + text.slice(offset(range.end)),
      before,
    );
  return async () => {
    const now = await workspace.openTextDocument(uri);
    // Any other text holds the user's typing, which is what made the edit fail.
    if (now.getText().replaceAll("\r", "") === after.replaceAll("\r", ""))
      await run((edit) => edit.replace(uri, new vscode.Range(0, 0, now.lineCount, 0), before));
  };
}

async function run(build: (edit: vscode.WorkspaceEdit) => void): Promise<void> {
  const edit = new vscode.WorkspaceEdit();
  build(edit);
  if (!(await workspace.applyEdit(edit))) throw new Error("VS Code refused the edit.");
}

function ensure(condition: boolean, uri: string, problem: string): void {
  if (!condition) throw new Error(`${workspace.asRelativePath(parse(uri), false)} ${problem}`);
}

function opened(uri: string): vscode.TextDocument | undefined {
  return workspace.textDocuments.find((each) => each.uri.toString() === parse(uri).toString());
}

function exists(uri: string): boolean {
  return existsSync(parse(uri).fsPath);
}

/** Those that a file at `path` needs, the innermost first. */
function missingFolders(path: string): string[] {
  const folder = dirname(path);
  return folder === path || existsSync(folder) ? [] : [folder, ...missingFolders(folder)];
}

function hasWritableFolder(uri: string): boolean {
  const path = parse(uri).fsPath;
  const nearest = dirname(missingFolders(path).at(-1) ?? path);
  try {
    accessSync(nearest, constants.W_OK);
    return statSync(nearest).isDirectory();
  } catch {
    return false;
  }
}
