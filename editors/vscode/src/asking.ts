/** The server's questions to the user. */

import * as vscode from "vscode";
import type { MessageActionItem, ShowMessageRequestParams } from "vscode-languageclient/node";

const READING_MS = 1000;

/** A dialog, since a notification cuts long text short, joins its lines and makes links of it. */
export async function askUser(params: ShowMessageRequestParams): Promise<MessageActionItem | null> {
  const [no, ...others] = (params.actions ?? []).map(({ title }) => ({ title }));
  const items = [...others, ...(no ? [{ ...no, isCloseAffordance: true }] : [])];
  const options = { modal: true, detail: params.message };
  for (;;) {
    const shown = Date.now();
    const choice = await vscode.window.showInformationMessage("Deskmate", options, ...items);
    if (!choice || !others.includes(choice)) return no ?? null;
    // The dialog takes the focus, so a key that was meant for the code must not be a yes.
    if (Date.now() - shown > READING_MS) return choice;
  }
}

export async function askForInput(params: {
  prompt: string;
  value: string;
}): Promise<string | null> {
  const { prompt, value } = params;
  return (await vscode.window.showInputBox({ prompt, value, ignoreFocusOut: true })) ?? null;
}
