/** Draws a turn. A model's words are untrusted: no raw HTML, no images, and links only to the web. */

import MarkdownIt from "markdown-it";
import type { Turn } from "../protocol";
import { button, element } from "./dom";

const markdown = new MarkdownIt({ html: false }).disable("image");
markdown.validateLink = (url) => /^https?:\/\//i.test(url);

export function drawTurn(turn: Turn, isLast: boolean, isPending: boolean): HTMLElement {
  const article = element("article", "", element("div", "question", turn.question));
  for (const step of turn.steps) {
    const about = Object.values(step.arguments).find((value) => typeof value === "string") ?? "";
    article.append(element("div", "aside step", `→ ${step.tool} ${about}`));
  }
  article.append(
    ...(turn.notices ?? []).map((notice) => element("div", "aside notice", notice)),
    drawAnswer(turn.answer),
  );
  if (turn.progress) article.append(element("div", "aside", `${turn.progress}…`));
  if (turn.error) article.append(element("p", "error", turn.error));
  if (turn.proposal?.verdict) article.append(element("div", "aside", turn.proposal.verdict));
  if (isPending) {
    const choices = [
      button("Accept", "primary", { kind: "accept" }),
      button("Some…", "", { kind: "acceptHunks" }),
      button("Reject", "", { kind: "reject" }),
      button("Show diff", "link", { kind: "review" }),
    ];
    article.append(element("div", "row", ...choices));
  }
  const links = turn.citations.map((citation) => {
    const end = citation.endLine > citation.line ? `-${citation.endLine}` : "";
    return button(`${citation.path}:${citation.line}${end}`, "link", { kind: "open", citation });
  });
  article.append(element("div", "row", ...links));
  if (isLast && !turn.running && !isPending)
    article.append(element("div", "row", button("Retry", "", { kind: "retry" })));
  return article;
}

function drawAnswer(text: string): HTMLElement {
  const answer = element("div", "answer");
  answer.innerHTML = markdown.render(text);
  for (const code of answer.querySelectorAll("pre")) {
    const text = code.textContent;
    const tools = element(
      "div",
      "row",
      button("Copy", "link", { kind: "copy", text }),
      button("Insert", "link", { kind: "insert", text }),
    );
    const block = element("div", "block", tools);
    code.replaceWith(block);
    block.append(code);
  }
  // The page's content policy drops the style attributes in which columns are aligned.
  for (const cell of answer.querySelectorAll("th[style], td[style]")) {
    cell.className = cell.getAttribute("style")?.replace("text-align:", "") ?? "";
  }
  return answer;
}
