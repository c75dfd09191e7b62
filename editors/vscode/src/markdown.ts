/** A model's words are untrusted: no raw HTML, no images, and links only to the web. */

import MarkdownIt from "markdown-it";

export const markdown = new MarkdownIt({ html: false }).disable("image");
markdown.validateLink = (url) => /^https?:\/\//i.test(url);

/** For VS Code's own renderer, which would fetch an image. It finds no Markdown in a line of HTML. */
export function asSafeMarkdown(text: string): string {
  const parts: string[] = [];
  let prose: ReturnType<typeof markdown.parse> = [];
  const flush = () => {
    const html = markdown.renderer.render(prose, markdown.options, {});
    if (html) parts.push(`<div>${html.replaceAll("\n", "&#10;")}</div>`);
    prose = [];
  };
  for (const token of markdown.parse(text, {})) {
    if (token.type !== "fence" || token.level) {
      prose.push(token);
      continue;
    }
    flush();
    let fence = "```";
    while (token.content.includes(fence)) fence += "`";
    parts.push(
      `${fence}${/^[\w+#-]*/.exec(token.info)?.[0]}\n${token.content.trimEnd()}\n${fence}`,
    );
  }
  flush();
  return parts.join("\n\n");
}
