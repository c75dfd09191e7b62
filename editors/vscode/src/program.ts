/** Finds the `deskmate` program, or installs it from the sources that the extension carries. */

import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { cp, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import * as vscode from "vscode";

const IS_WINDOWS = process.platform === "win32";
const NAME = IS_WINDOWS ? "deskmate.exe" : "deskmate";
const [WHOLE, FOR_SERVER] = ["Install", "Install for My Own Server Only"];

export class Program {
  /** Not the extension's own folder, which an update replaces. */
  private readonly copy: string;
  private readonly version: string;
  private readonly sources: string;
  private offer?: Promise<void>;

  constructor(
    context: vscode.ExtensionContext,
    private readonly log: vscode.OutputChannel,
  ) {
    this.copy = join(context.globalStorageUri.fsPath, "program");
    this.sources = context.asAbsolutePath("dist/sources");
    this.version = (context.extension.packageJSON as { version: string }).version;
  }

  /** Its path. If it is missing, this waits for the user's word and for the installer. */
  async get(): Promise<string> {
    const setting = vscode.workspace.getConfiguration("deskmate").get<string>("path", "");
    const own = join(this.copy, ".venv", IS_WINDOWS ? "Scripts" : "bin", NAME);
    const look = (): string | undefined => {
      if (setting) return find(setting.replace(/^~(?=[/\\])/, homedir()));
      return find(own) ?? find(NAME);
    };
    if (!setting && (!look() || this.state() !== "ready")) {
      this.offer ??= this.offerToInstall().finally(() => (this.offer = undefined));
      // A notice may be left unanswered, and the old program still works.
      if (this.state() === "outdated") this.offer.catch((error) => this.log.appendLine(`${error}`));
      else await this.offer;
    }
    const found = look();
    if (found) return found;
    const cure = setting ? "Correct deskmate.path." : "Restart to be offered it again.";
    throw new Error(`The deskmate program was not found. ${cure}`);
  }

  private get marker(): string {
    return join(this.copy, "version");
  }

  private state(): "ready" | "outdated" | "unfinished" {
    const installed = existsSync(this.marker) ? readFileSync(this.marker, "utf8") : this.version;
    if (installed === this.version) return "ready";
    return installed ? "outdated" : "unfinished";
  }

  private async offerToInstall(): Promise<void> {
    const isUpdate = this.state() === "outdated";
    const choice = await (isUpdate
      ? vscode.window.showInformationMessage("Update the deskmate program too?", "Update")
      : vscode.window.showInformationMessage(
          "Deskmate needs its program. Install it, and put it on PATH?",
          WHOLE,
          FOR_SERVER,
        ));
    if (!choice) return;
    // Windows has a python3 that only opens its store.
    const names = IS_WINDOWS ? ["py.exe", "python.exe"] : ["python3", "python"];
    const python = names.map(find).find(Boolean);
    if (!python) throw new Error("Installing Deskmate needs Python. Get it from python.org.");
    for (const old of ["server", "tools", "memory", "installer"])
      await rm(join(this.copy, old), { recursive: true, force: true });
    await cp(this.sources, this.copy, { recursive: true });
    if (!isUpdate) await writeFile(this.marker, ""); // so that one that fails halfway is offered again
    await this.install(python, choice === FOR_SERVER ? ["--backend", "none"] : []);
    await writeFile(this.marker, this.version);
    if (isUpdate) await vscode.commands.executeCommand("deskmate.restart");
  }

  private install(python: string, flags: string[]): Thenable<void> {
    const options = { location: vscode.ProgressLocation.Notification, title: "Deskmate" };
    return vscode.window.withProgress(
      options,
      (progress) =>
        new Promise((resolve, reject) => {
          const env = { ...process.env, PYTHONUTF8: "1" };
          const installer = spawn(python, ["install.py", ...flags], {
            cwd: this.copy,
            env,
            stdio: ["ignore", "ignore", "pipe"],
            windowsHide: true,
          });
          const lines: string[] = [];
          createInterface(installer.stderr).on("line", (line) => {
            this.log.appendLine(line);
            lines.push(line.trim());
            progress.report({ message: line.trim() });
          });
          installer.on("error", reject).on("close", (code) => {
            if (code === 0) resolve();
            else reject(new Error(`The installer failed. ${lines.slice(-2).join(" ")}`));
          });
        }),
    );
  }
}

/** An editor that was started from a desktop may lack the PATH of the user's shell. */
function find(name: string): string | undefined {
  const folders = [
    ...(process.env.PATH ?? "").split(delimiter).filter(Boolean),
    join(homedir(), ".local", "bin"),
  ];
  const places = /[/\\]/.test(name) ? [name] : folders.map((folder) => join(folder, name));
  return places.find(existsSync);
}
