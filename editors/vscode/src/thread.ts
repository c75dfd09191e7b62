/** The thread that the chat is in, whether or not its view is open. */

import * as vscode from "vscode";
import { currentPlace } from "./place";
import type { Origin, Place, ThreadSummary, Turn } from "./protocol";
import type { Review } from "./review";
import { newTurn, type Server } from "./server";

export class Thread {
  workspace?: string;
  turns: Turn[] = [];
  private name?: string;
  private entered = false;
  private lastPlace?: Place;
  private readonly origins: Origin[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;

  constructor(
    private readonly server: Server,
    private readonly review: Review,
    private readonly state: vscode.Memento,
  ) {}

  /** Where the next message is from. Outside every folder, the chat stays in its workspace. */
  readonly place = (): Place => currentPlace(this.workspace);

  /** The thread that a message from this workspace goes to. Without one, a new thread. */
  nameIn(workspace: string | undefined): string | undefined {
    return this.isIn(workspace) ? this.name : this.state.get<string>(`thread ${workspace}`);
  }

  /** Without a name, a new thread. */
  async open(workspace: string | undefined, name?: string): Promise<void> {
    const turns: Turn[] = [];
    Object.assign(this, { workspace, turns, entered: true, lastPlace: undefined });
    this.remember(workspace, name);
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
    if (!this.isIn(workspace)) await this.open(workspace, this.nameIn(workspace));
  }

  /** Follows a rename, or with no new `name` a deletion. */
  async replace(workspace: string | undefined, old: string, name?: string): Promise<void> {
    for (const origin of this.origins)
      if (origin.workspace === workspace && origin.name === old) origin.name = name;
    if (this.nameIn(workspace) !== old) return;
    if (this.isIn(workspace) && !name) await this.open(workspace);
    else this.remember(workspace, name);
  }

  async send(question: string, place: Place): Promise<Turn> {
    await this.enter(place.workspace);
    const [turns, turn] = [this.turns, newTurn(question, this.nameIn(place.workspace))];
    turns.push(turn);
    this.lastPlace = place;
    await this.server.run(turn, place, () => {
      if (turns === this.turns && turn.thread !== this.name)
        this.remember(place.workspace, turn.thread);
      this.changed.fire();
    });
    if (turn.replaces) await this.review.withdraw(turn.replaces);
    if (turn.proposal) {
      const origin = { workspace: place.workspace, name: turn.thread };
      this.origins.push(origin);
      await this.review.offer(turn.proposal, origin);
    }
    return turn;
  }

  /** Goes back to a proposal's thread, and sends a message with no selection. */
  async followUp(question: string, { workspace, name }: Origin): Promise<void> {
    if (!this.isIn(workspace) || name !== this.name) await this.open(workspace, name);
    await this.send(question, { workspace });
  }

  /** An edit's range may be out of date by now, so that takes the place as it is. */
  async retry(): Promise<void> {
    const here = this.place();
    const place = this.isIn(here.workspace) ? here : { workspace: this.workspace };
    const question = this.turns.at(-1)?.question;
    if (question)
      await this.send(question, question.startsWith("/") ? place : (this.lastPlace ?? place));
  }

  async list(workspace: string | undefined): Promise<ThreadSummary[]> {
    type Listed = { threads: ThreadSummary[] };
    return (await this.server.request<Listed>("deskmate/threads", { workspace })).threads;
  }

  async pick(workspace: string | undefined): Promise<void> {
    const items = (await this.list(workspace)).map(({ name, title, updated }) => ({
      name,
      label: title,
      description: new Date(updated * 1000).toLocaleString(),
    }));
    const chosen = await vscode.window.showQuickPick(items, {
      placeHolder: items.length ? "Thread" : "No threads yet",
    });
    if (chosen) await this.open(workspace, chosen.name);
  }

  private isIn(workspace: string | undefined): boolean {
    return this.entered && workspace === this.workspace;
  }

  private remember(workspace: string | undefined, name?: string): void {
    if (this.isIn(workspace)) this.name = name;
    void this.state.update(`thread ${workspace}`, name);
  }
}
