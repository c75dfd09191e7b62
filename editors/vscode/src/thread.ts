/** The thread that the chat is in, whether or not its view is open. */

import * as vscode from "vscode";
import type { Place, Turn } from "./protocol";
import type { Review } from "./review";
import { newTurn, type Server } from "./server";

export class Thread {
  workspace?: string;
  turns: Turn[] = [];
  private name?: string;
  private entered = false;
  private lastPlace?: Place;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;

  constructor(
    private readonly server: Server,
    private readonly review: Review,
    private readonly state: vscode.Memento,
  ) {}

  /** Without a name, a new thread. */
  async open(workspace: string | undefined, name?: string): Promise<void> {
    const turns: Turn[] = [];
    Object.assign(this, { workspace, turns, entered: true, lastPlace: undefined });
    this.remember(name);
    this.changed.fire();
    if (!name) return;
    const stored = await this.server
      .request<{ turns: Turn[] }>("deskmate/thread", { workspace, thread: name })
      .catch(() => ({ turns: [] })); // a thread whose only turn failed was never stored
    turns.unshift(...stored.turns);
    this.changed.fire();
  }

  /** Goes back to the workspace's last thread, unless the chat is in that workspace already. */
  async enter(workspace: string | undefined): Promise<void> {
    if (!this.entered || workspace !== this.workspace) {
      await this.open(workspace, this.state.get<string>(`thread ${workspace}`));
    }
  }

  async send(question: string, place: Place): Promise<Turn> {
    await this.enter(place.workspace);
    const [turns, turn] = [this.turns, newTurn(question, this.name)];
    turns.push(turn);
    this.lastPlace = place;
    await this.server.run(turn, place, () => {
      if (turns === this.turns && turn.thread !== this.name) this.remember(turn.thread);
      this.changed.fire();
    });
    if (turn.proposal) await this.review.offer(turn.proposal);
    return turn;
  }

  /** An edit's range may be out of date by now, so that takes the place as it is. */
  async retry(place: Place): Promise<void> {
    const question = this.turns.at(-1)?.question;
    if (question)
      await this.send(question, question.startsWith("/") ? place : (this.lastPlace ?? place));
  }

  async pick(workspace: string | undefined): Promise<void> {
    type Listed = { name: string; title: string; updated: number };
    const { threads } = await this.server.request<{ threads: Listed[] }>("deskmate/threads", {
      workspace,
    });
    const items = threads.map(({ name, title, updated }) => ({
      name,
      label: title,
      description: new Date(updated * 1000).toLocaleString(),
    }));
    const chosen = await vscode.window.showQuickPick(items, {
      placeHolder: items.length ? "Thread" : "No threads yet",
    });
    if (chosen) await this.open(workspace, chosen.name);
  }

  private remember(name?: string): void {
    this.name = name;
    void this.state.update(`thread ${this.workspace}`, name);
  }
}
