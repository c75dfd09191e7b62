/** Answers in comment threads, beside the code that they are about. */

import * as vscode from "vscode";
import { codeEditor } from "./place";
import type { Place, Turn } from "./protocol";
import { newTurn, type Server } from "./server";

interface Answer {
  turn: Turn;
  place: Place;
  source: vscode.CancellationTokenSource;
  done: Promise<void>;
}

export class InlineAnswers implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("deskmate", "Deskmate");
  private readonly answers = new Map<vscode.CommentThread, Answer>();

  constructor(private readonly server: Server) {}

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
    const [turn, source] = [newTurn(question), new vscode.CancellationTokenSource()];
    // The comment is updated in place: a new one would be drawn anew, and flicker.
    const comment: vscode.Comment = {
      author: { name: "Deskmate" },
      mode: vscode.CommentMode.Preview,
      body: "",
    };
    const show = () => {
      if (source.token.isCancellationRequested && !this.answers.has(comments)) return;
      comment.body = markdown(turn);
      comments.comments = [comment];
    };
    this.answers.set(comments, {
      turn,
      place,
      source,
      done: this.server.run(turn, place, show, source),
    });
  }

  /** Stops the answer if it still runs, and gives it once it is stored. */
  async dismiss(comments: vscode.CommentThread): Promise<Answer | undefined> {
    const answer = this.answers.get(comments);
    this.answers.delete(comments);
    answer?.source.cancel();
    comments.dispose();
    await answer?.done;
    return answer;
  }
}

/** VS Code would fetch an image from the web. Without `](` and `]:` there is no image or link. */
function markdown(turn: Turn): vscode.MarkdownString {
  const parts = [
    ...(turn.notices ?? []),
    turn.answer,
    turn.error,
    turn.progress && `${turn.progress}…`,
  ];
  return new vscode.MarkdownString(
    parts
      .filter(Boolean)
      .join("\n\n")
      .replace(/\](?=[(:])/g, "]\u200b"),
  );
}
