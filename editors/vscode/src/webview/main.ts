/** The chat view. It holds no state of its own: the extension sends the whole thread. */

import type { ToView, Turn } from "../protocol";
import { Composer } from "./composer";
import { find, post } from "./dom";
import { drawTurn } from "./turn";

const composer = new Composer();
const log = find("#turns");
let drawn: string[] = [];

/** Only what changed is drawn again, so that a selection or the focus in an earlier turn stays. */
function draw(turns: Turn[], pending: string[]): void {
  const follows =
    turns.length !== drawn.length || log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  drawn = turns.map((turn, index) => {
    const view = [
      turn,
      index === turns.length - 1,
      pending.includes(turn.proposal?.id ?? ""),
    ] as const;
    const key = JSON.stringify(view);
    const old = log.children[index];
    if (!old) log.append(drawTurn(...view));
    else if (key !== drawn[index]) update(old, drawTurn(...view));
    return key;
  });
  [...log.children].slice(turns.length).forEach((article) => article.remove());
  if (follows) log.scrollTop = log.scrollHeight;
  composer.isBusy = turns.some((turn) => turn.running);
  log.ariaBusy = String(composer.isBusy);
  find("#welcome").hidden = turns.length > 0;
  find("#stop").hidden = !composer.isBusy;
  find("#send").hidden = composer.isBusy;
}

/** Keeps the parts that are as they were, so that a step stays open and a click on it is not lost. */
function update(article: Element, fresh: Element): void {
  const [old, parts] = [[...article.children], [...fresh.children]];
  if (old[0]?.textContent !== parts[0]?.textContent) return article.replaceWith(fresh);
  parts.forEach((part, index) => {
    const before = old[index];
    if (before?.querySelector("details")?.open)
      part.querySelector("details")?.setAttribute("open", "");
    if (!before) article.append(part);
    else if (!before.isEqualNode(part)) before.replaceWith(part);
  });
  old.slice(parts.length).forEach((part) => part.remove());
}

window.addEventListener("message", ({ data }: MessageEvent<ToView>) => {
  if (data.kind === "state") {
    find("#errors").hidden = !data.newErrors;
    find("#errors").textContent = `Fix ${data.newErrors} new error${data.newErrors > 1 ? "s" : ""}`;
    draw(data.turns, data.pending);
    find("#context").textContent = data.context;
  } else if (data.kind === "completions") {
    composer.offer(data.typed, data.items);
  } else {
    composer.focus();
  }
});
window.addEventListener(
  "focus",
  () => document.activeElement === document.body && composer.focus(),
);
find("#stop").addEventListener("click", () => post({ kind: "stop" }));
find("#errors").addEventListener("click", () => post({ kind: "fixErrors" }));
post({ kind: "ready" });
