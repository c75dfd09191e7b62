/** Draws a turn. */

import { markdown } from "../markdown";
import { kindOf, nameOf } from "../proposal";
import type { Proposal, Step, Turn } from "../protocol";
import { button, element } from "./dom";

export function drawTurn(turn: Turn, isLast: boolean, isPending: boolean): HTMLElement {
  const article = element("article", "", element("div", "question", turn.question));
  article.append(
    drawReasoning(turn.reasoning?.trim()),
    ...turn.steps.map(drawStep),
    drawPlan(turn.steps),
    ...(turn.notices ?? []).map((notice) => element("div", "aside notice", notice)),
    drawAnswer(turn.answer),
  );
  if (turn.progress) article.append(element("div", "aside", `${turn.progress}…`));
  if (turn.error) article.append(element("p", "error", turn.error));
  if (turn.proposal) article.append(drawProposal(turn.proposal, isPending));
  const links = turn.citations.map((citation) => {
    const end = citation.endLine > citation.line ? `-${citation.endLine}` : "";
    return button(`${citation.path}:${citation.line}${end}`, "link", { kind: "open", citation });
  });
  article.append(element("div", "row", ...links));
  if (isLast && !turn.running && !isPending)
    article.append(element("div", "row", button("Retry", "", { kind: "retry" })));
  return article;
}

/** It is there even when empty, so that the steps keep their places once it comes. */
function drawReasoning(text?: string): HTMLElement {
  if (!text) return element("div", "");
  const parts = [element("summary", "", "Reasoning"), element("div", "thought reasoning", text)];
  return element("div", "aside", element("details", "", ...parts));
}

/** The model's latest checklist. */
function drawPlan(steps: Step[]): HTMLElement {
  const plans = steps.filter((step) => step.tool === "update_plan" && step.result?.startsWith("["));
  const rows = plans.at(-1)?.result?.split("\n") ?? [];
  const items = rows.map((row) => `${row.startsWith("[x]") ? "☑" : "☐"} ${row.slice(4)}`);
  return element(
    "div",
    items.length ? "aside plan" : "",
    ...items.map((i) => element("div", "", i)),
  );
}

function drawStep({ tool, arguments: given, thought, result }: Step): HTMLElement {
  const about = [given.path, ...Object.values(given)].find((value) => typeof value === "string");
  const to = typeof given.to === "string" ? ` → ${given.to}` : "";
  const summary = element("summary", "step", element("span", "", `→ ${tool} ${about ?? ""}${to}`));
  const fold = element("details", "", summary, element("pre", "result", result ?? "No result."));
  const step = element("div", "aside", fold);
  if (thought?.trim()) step.prepend(element("div", "thought", thought.trim()));
  return step;
}

function drawProposal(shown: Proposal, isPending: boolean): HTMLElement {
  const { id, files, diff, message, canUndo, testOutput } = shown;
  const rows = files.map((file) => {
    const name = isPending
      ? button(nameOf(file), "link", { kind: "showFile", path: file.path, id })
      : element("span", "", nameOf(file));
    return element("li", "", element("span", `kind ${kindOf(file)}`, kindOf(file)), " ", name);
  });
  const proposal = element("div", "", element("ul", "aside files", ...rows));
  const fold = [element("summary", "", "Diff"), element("pre", "diff", diff)];
  proposal.append(element("details", "aside", ...fold));
  if (testOutput) {
    const output = [element("summary", "", "Test output"), element("pre", "", testOutput)];
    proposal.append(element("details", "aside", ...output));
  }
  if (message) proposal.append(element("div", "aside verdict", message));
  if (canUndo) proposal.append(element("div", "row", button("Undo", "", { kind: "undo", id })));
  if (isPending) {
    const choices = [
      button("Accept", "primary", { kind: "accept", id }),
      ...(files.length > 1 ? [button("Some files…", "", { kind: "acceptFiles", id })] : []),
      button("Some hunks…", "", { kind: "acceptHunks", id }),
      button("Reject", "", { kind: "reject", id }),
      button("Show diff", "link", { kind: "review", id }),
    ];
    proposal.append(element("div", "row", ...choices));
  }
  return proposal;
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
