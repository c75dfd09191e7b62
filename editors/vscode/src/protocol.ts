/** The server's shapes (docs/protocol.md), and what the chat view and the extension exchange. */

export interface Citation {
  path: string;
  line: number;
  endLine: number;
}
export interface Step {
  tool: string;
  arguments: Record<string, unknown>;
}
export interface Completion {
  text: string;
  detail: string;
}
export interface ProposedFile {
  path: string;
  uri: string;
  isNew: boolean;
  before: string;
  after: string;
}
export interface Hunk {
  path: string;
  line: number;
  old: string[];
  new: string[];
}
export interface Proposal {
  id: string;
  files: ProposedFile[];
  hunks: Hunk[];
  warnings: string[];
  /** Ours: what the server last said of it. */
  verdict?: string;
}

export interface ThreadSummary {
  name: string;
  title: string;
  updated: number;
}

export interface Status {
  state: "idle" | "loading" | "ready" | "busy" | "error";
  model?: string;
  device?: string;
  message?: string;
  tokensPerSecond?: number;
}

export type TurnEvent =
  | { kind: "thread"; thread: string }
  | { kind: "text"; text: string }
  | ({ kind: "step" } & Step)
  | { kind: "notice"; message: string }
  | { kind: "progress"; message: string; percentage?: number };

/** A turn as it streams, and once it is done. */
export interface Turn {
  question: string;
  answer: string;
  steps: Step[];
  citations: Citation[];
  notices?: string[];
  thread?: string;
  proposal?: Proposal;
  running?: boolean;
  progress?: string;
  error?: string;
}

interface Position {
  line: number;
  character: number;
}
export interface Range {
  start: Position;
  end: Position;
}

/** The editor's part of `deskmate/chat`'s parameters. */
export interface Place {
  workspace?: string;
  textDocument?: { uri: string };
  range?: Range;
  diagnostics?: { range: Range; message: string }[];
}

export type ToView =
  | { kind: "state"; turns: Turn[]; pending?: string; context: string }
  | { kind: "completions"; typed: string; items: Completion[] }
  | { kind: "focus" };

export type FromView =
  | { kind: "ready" | "stop" | "retry" | "review" | "accept" | "acceptHunks" | "reject" }
  | { kind: "send" | "draft" | "complete" | "copy" | "insert"; text: string }
  | { kind: "open"; citation: Citation };
