/** Where the user is. */

import * as vscode from "vscode";
import type { Citation, Place, Range } from "./protocol";

/** The editor that the user was last in, also while a panel or a proposal has the focus. */
export function codeEditor(): vscode.TextEditor | undefined {
  return [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors].find(
    (editor) => editor && ["file", "untitled"].includes(editor.document.uri.scheme),
  );
}

/** The document's folder; else `usual`, if that is still open; else the first. */
export function workspaceOf(uri = codeEditor()?.document.uri, usual?: string): string | undefined {
  const folders = vscode.workspace.workspaceFolders ?? [];
  const folder =
    (uri && vscode.workspace.getWorkspaceFolder(uri)) ??
    folders.find((each) => each.uri.toString() === usual) ??
    folders[0];
  return folder?.uri.toString();
}

export function currentPlace(usual?: string): Place {
  const editor = codeEditor();
  if (!editor) return { workspace: workspaceOf(undefined, usual) };
  const uri = editor.document.uri;
  return {
    workspace: workspaceOf(uri, usual),
    textDocument: { uri: uri.toString() },
    range: plain(editor.selection),
    diagnostics: vscode.languages
      .getDiagnostics(uri)
      .map((found) => ({ range: plain(found.range), message: found.message })),
  };
}

export function describePlace(): string {
  const editor = codeEditor();
  const name = editor?.document.uri.path.split("/").pop() ?? "";
  if (!editor || editor.selection.isEmpty) return name;
  const { start, end } = editor.selection;
  return `${name}:${start.line + 1}-${Math.max(end.line + Math.sign(end.character), start.line + 1)}`;
}

export async function openCitation(workspace: string, citation: Citation): Promise<void> {
  const selection = new vscode.Range(citation.line - 1, 0, citation.line - 1, 0);
  await vscode.window.showTextDocument(
    vscode.Uri.joinPath(vscode.Uri.parse(workspace), citation.path),
    { selection },
  );
}

function plain({ start, end }: vscode.Range): Range {
  return {
    start: { line: start.line, character: start.character },
    end: { line: end.line, character: end.character },
  };
}
