/** The message box and its completions. */

import type { Completion } from "../protocol";
import { element, find, post } from "./dom";

export class Composer {
  isBusy = false;
  private readonly box = find<HTMLTextAreaElement>("textarea");
  private readonly list = find("#completions");
  private items: Completion[] = [];
  private chosen = 0;

  constructor() {
    this.box.addEventListener("keydown", (event) => {
      if (!event.isComposing && !event.shiftKey && this.press(event.key)) event.preventDefault();
    });
    this.box.addEventListener("input", () => {
      if (/^\/\S*$|(^|\s)@\S*$/.test(this.typed)) post({ kind: "complete", text: this.typed });
      this.changed();
    });
    find("#send").addEventListener("click", () => this.send());
  }

  focus(): void {
    this.box.focus();
  }

  /** Nothing for a whole word, or Enter would turn `/fix` into the user's own `/fix-imports`. */
  offer(typed: string, items: Completion[]): void {
    if (typed === this.typed && !items.some((item) => typed.endsWith(item.text))) this.show(items);
  }

  private get typed(): string {
    return this.box.value.slice(0, this.box.selectionStart);
  }

  /** Whether the key was ours. */
  private press(key: string): boolean {
    const count = this.items.length;
    const isWhole = this.items[this.chosen]?.text === this.box.value;
    if (count && (key === "Tab" || (key === "Enter" && !isWhole))) this.take(this.chosen);
    else if (count && key === "ArrowDown") this.show(this.items, (this.chosen + 1) % count);
    else if (count && key === "ArrowUp") this.show(this.items, (this.chosen + count - 1) % count);
    else if (count && key === "Escape") this.show([]);
    else if (key === "Escape") post({ kind: "stop" });
    else if (key === "Enter") this.send();
    else return false;
    return true;
  }

  private send(): void {
    if (this.isBusy || !this.box.value.trim()) return;
    post({ kind: "send", text: this.box.value.trim() });
    this.box.value = "";
    this.show([]);
  }

  private take(index: number): void {
    const start = this.typed.search(/\S*$/);
    this.box.setRangeText(`${this.items[index]?.text} `, start, this.box.selectionStart, "end");
    this.changed();
    this.focus();
  }

  private changed(): void {
    post({ kind: "draft", text: this.box.value.trim() });
    this.show([]);
  }

  private show(items: Completion[], chosen = 0): void {
    Object.assign(this, { items, chosen });
    const rows = items.map((item, index) => {
      const row = element("li", "", item.text, element("span", "", item.detail));
      Object.assign(row, {
        id: `item-${index}`,
        role: "option",
        ariaSelected: String(index === chosen),
      });
      row.addEventListener("click", () => this.take(index));
      return row;
    });
    this.list.replaceChildren(...rows);
    this.list.hidden = !rows.length;
    this.box.setAttribute("aria-activedescendant", rows[chosen]?.id ?? "");
    rows[chosen]?.scrollIntoView({ block: "nearest" });
  }
}
