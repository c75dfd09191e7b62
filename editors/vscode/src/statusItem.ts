/** The status bar item. */

import * as vscode from "vscode";
import type { Status } from "./protocol";

// None spins: without a GPU, drawing that takes a core away from the model.
const ICONS = {
  idle: "comment",
  loading: "sync",
  ready: "comment",
  busy: "sync",
  error: "error",
};

export function showStatus(item: vscode.StatusBarItem, status: Status): void {
  const speed = status.tokensPerSecond && `${status.tokensPerSecond.toFixed(0)} tokens/s`;
  const device = status.device?.replace(/ \(.*/, "");
  const parts = [`Deskmate: ${status.state}`, status.profile, device, speed, status.model];
  const profile = status.profile && `Profile: ${status.profile}`;
  item.text = `$(${ICONS[status.state]}) ${parts.filter(Boolean).join(" · ")}`;
  item.tooltip =
    [status.message, status.model, profile, status.device].filter(Boolean).join("\n") ||
    "Pick a model";
  item.command =
    status.state === "error" && !status.model ? "deskmate.restart" : "deskmate.pickModel";
  item.show();
}
