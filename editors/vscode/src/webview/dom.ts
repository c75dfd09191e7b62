/** The view's link to the extension, and a way to make elements that never parses text. */

import type { FromView } from "../protocol";

declare function acquireVsCodeApi(): { postMessage(message: FromView): void };
const extension = acquireVsCodeApi();

export function post(message: FromView): void {
  extension.postMessage(message);
}

export function find<T extends HTMLElement = HTMLElement>(selector: string): T {
  return document.querySelector(selector) as T;
}

export function element(
  tag: string,
  className: string,
  ...children: (Node | string)[]
): HTMLElement {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function button(label: string, className: string, message: FromView): HTMLElement {
  const made = element("button", className, label);
  // After the first click of two, another button may have come under the pointer.
  made.addEventListener("click", ({ detail }) => detail < 2 && post(message));
  return made;
}
