/** Answers in comment threads, beside the code that they are about. */

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { asSafeMarkdown } from "./markdown";
import { codeEditor } from "./place";
import type { Place, Turn } from "./protocol";
import { newTurn, type Server } from "./server";
import { INLINE_THREAD } from "./thread";

interface Answer {
  turn: Turn;
  place: Place;
}

export class InlineAnswers implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("deskmate", "Deskmate");
  private readonly answers = new Map<vscode.CommentThread, Answer>();

  constructor(
    private readonly server: Server,
    private readonly changed: () => void,
  ) {}

  dispose(): void {
    this.controller.dispose();
  }

  ask(question: string, place: Place): void {
    if (!place.textDocument || !place.range) return;
    const { start, end } = place.range;
    const last = Math.max(end.line - (end.character ? 0 : 1), start.line);
    const uri = vscode.Uri.parse(place.textDocument.uri);
    const comments = this.controller.createCommentThread(
      uri,
      new vscode.Range(start.line, 0, last, 0),
      [],
    );
    codeEditor()?.revealRange(
      new vscode.Range(last, 0, last, 0),
      vscode.TextEditorRevealType.InCenter,
    );
    comments.canReply = false;
    comments.label = question;
    comments.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    const turn = newTurn(question, INLINE_THREAD + randomUUID().slice(0, 8));
    // The comment is updated in place: a new one would be drawn anew, and flicker.
    const comment: vscode.Comment = {
      author: { name: "Deskmate" },
      mode: vscode.CommentMode.Preview,
      body: "",
    };
    const show = () => {
      if (!this.answers.has(comments)) return this.changed(); // the chat may have it now
      comment.body = bodyOf(turn);
      comments.comments = [comment];
    };
    this.answers.set(comments, { turn, place });
    void this.server.run(turn, place, show);
  }

  /** Closes it and gives its answer, which runs on if it is not done. */
  take(comments: vscode.CommentThread): Answer | undefined {
    const answer = this.answers.get(comments);
    this.answers.delete(comments);
    comments.dispose();
    return answer;
  }

  dismiss(comments: vscode.CommentThread): void {
    const answer = this.take(comments);
    if (answer) this.server.stop([answer.turn]);
  }
}

function bodyOf(turn: Turn): vscode.MarkdownString {
  const parts = [
    ...(turn.notices ?? []),
    turn.answer,
    turn.error,
    turn.progress && `${turn.progress}…`,
  ];
  const body = new vscode.MarkdownString(asSafeMarkdown(parts.filter(Boolean).join("\n\n")));
  body.supportHtml = true;
  return body;
}
