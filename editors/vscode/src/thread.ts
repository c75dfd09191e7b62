/** The thread that the chat is in, whether or not its view is open. */

import * as vscode from "vscode";
import { ResponseError } from "vscode-languageclient/node";
import { currentPlace, movedAlong, problemsIn } from "./place";
import type { Origin, Place, ThreadSummary, Turn } from "./protocol";
import type { Review } from "./review";
import { newTurn, type Server } from "./server";

/** Starts the name of an inline answer's thread, which is listed only once it has been continued. */
export const INLINE_THREAD = "inline-";
const INVALID_PARAMS = -32602;

export class Thread {
  workspace?: string;
  turns: Turn[] = [];
  private name?: string;
  private entered = false;
  private isUnread = false;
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

  /** Without a name, a new thread. An answer that would run on unseen is stopped. */
  async open(workspace: string | undefined, name?: string): Promise<void> {
    this.begin(workspace, name, []);
    this.isUnread = Boolean(name);
    await this.read();
  }

  /** Takes over an inline answer, whether or not it still runs. */
  adopt(turn: Turn, place: Place): void {
    this.begin(place.workspace, turn.thread, [turn]);
    this.lastPlace = place;
  }

  /** Fetches the stored turns, unless it has them. Without a server, that is left for later. */
  async read(): Promise<void> {
    if (!this.isUnread) return;
    const { workspace, name, turns } = this;
    this.isUnread = false;
    try {
      const params = { workspace, thread: name };
      const stored = await this.server.request<{ turns: Turn[] }>("deskmate/thread", params);
      turns.unshift(...stored.turns);
      for (const { proposal } of stored.turns)
        if (proposal?.outcome === "pending")
          this.review.keep(proposal, this.originOf(workspace, name));
    } catch (error) {
      // A thread that has had only commands such as /memory was never stored.
      const isUnknown = error instanceof ResponseError && error.code === INVALID_PARAMS;
      if (turns === this.turns) this.isUnread = !isUnknown;
    }
    this.changed.fire();
  }

  /** So that a retry finds the code that the last message was about. */
  readonly typed = (event: vscode.TextDocumentChangeEvent): void => {
    this.lastPlace &&= movedAlong(this.lastPlace, event);
  };

  /** Goes back to the workspace's last thread, unless the chat is in that workspace already. */
  async enter(workspace: string | undefined): Promise<void> {
    await (this.isIn(workspace) ? this.read() : this.open(workspace, this.nameIn(workspace)));
  }

  /** Follows a rename, or with no new `name` a deletion. */
  async replace(workspace: string | undefined, old: string, name?: string): Promise<void> {
    await this.review.follow(workspace, old, name);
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
    if (turn.replaces) await this.review.withdraw(turn.replaces, "A later turn took its place.");
    const undone = turns.find(({ proposal }) => turn.undoes && proposal?.id === turn.undoes);
    if (undone?.proposal)
      this.review.undone(undone.proposal, this.originOf(place.workspace, turn.thread), "Undone.");
    if (turn.proposal)
      await this.review.offer(turn.proposal, this.originOf(place.workspace, turn.thread));
    return turn;
  }

  /** Without an id, the last change that was accepted in this thread. */
  async undo(id?: string): Promise<void> {
    await this.enter(this.workspace ?? this.place().workspace);
    const { proposal } =
      this.turns.findLast(({ proposal }) => (id ? proposal?.id === id : proposal?.canUndo)) ?? {};
    if (!proposal) throw new Error("This thread has no accepted change to undo.");
    await this.review.undo(proposal, this.originOf(this.workspace, this.name));
  }

  /** Goes back to a proposal's thread, and sends a message with no selection. */
  async followUp(question: string, { workspace, name }: Origin): Promise<void> {
    if (!this.isIn(workspace) || name !== this.name) await this.open(workspace, name);
    await this.send(question, { workspace });
  }

  /** In the same place as before. That of a turn from an earlier run is not known. */
  async retry(): Promise<void> {
    const here = this.place();
    const place =
      this.lastPlace ?? (this.isIn(here.workspace) ? here : { workspace: this.workspace });
    const diagnostics = place.textDocument && problemsIn(vscode.Uri.parse(place.textDocument.uri));
    const question = this.turns.at(-1)?.question;
    if (question) await this.send(question, { ...place, diagnostics });
  }

  async list(workspace: string | undefined): Promise<ThreadSummary[]> {
    type Listed = { threads: ThreadSummary[] };
    return (await this.server.request<Listed>("deskmate/threads", { workspace })).threads;
  }

  async pick(workspace: string | undefined): Promise<void> {
    const threads = (await this.list(workspace)).filter(
      ({ name, turns }) => turns > 1 || name === this.name || !name.startsWith(INLINE_THREAD),
    );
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

  private begin(workspace: string | undefined, name: string | undefined, turns: Turn[]): void {
    this.server.stop(this.turns);
    Object.assign(this, { workspace, turns, entered: true, lastPlace: undefined, isUnread: false });
    this.remember(workspace, name);
    this.changed.fire();
  }

  private originOf(workspace: string | undefined, name?: string): Origin {
    const origin = { workspace, name };
    this.origins.push(origin);
    return origin;
  }

  private isIn(workspace: string | undefined): boolean {
    return this.entered && workspace === this.workspace;
  }

  private remember(workspace: string | undefined, name?: string): void {
    if (this.isIn(workspace)) this.name = name;
    void this.state.update(`thread ${workspace}`, name);
  }
}
