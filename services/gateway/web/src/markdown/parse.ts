/** Markdown as top-level blocks of tokens. Raw HTML is never parsed: it stays text. */

import { tex } from "@mdit/plugin-tex";
import MarkdownIt, { type Token } from "markdown-it";
import cjkFriendly from "markdown-it-cjk-friendly";

const parser = new MarkdownIt({ html: false, linkify: true, breaks: true })
  .use(cjkFriendly)
  .use(tex, { delimiters: "all", mathFence: true, render: () => "" });
// Otherwise every `setup.py` and `README.md` would be a link to a country's domain.
parser.linkify.set({ fuzzyLink: false });

export type Block = Token[];

function split(tokens: Token[]): Block[] {
  const blocks: Block[] = [];
  for (const token of tokens) {
    if (token.level === 0 && token.nesting >= 0) blocks.push([]);
    blocks.at(-1)?.push(token);
  }
  return blocks;
}

/** A formula can have blank lines in it, and reads as paragraphs until its end arrives. */
const opensFormula = (block: Block) =>
  block.some(({ type, content }) => type === "inline" && /^\s*(\$\$|\\\[)/m.test(content));

/**
 * Parses a text that grows at its end, at a cost that follows the new part.
 *
 * More text can change the last block and merge it into the one before, but no earlier one, except
 * through a link definition. Earlier blocks keep their identity, so they need no redrawing.
 */
export class Growing {
  private settledText = "";
  private settled: Block[] = [];

  parse(source: string): Block[] {
    const text = source.replace(/\r\n?/g, "\n");
    if (!text.startsWith(this.settledText)) this.forget();
    const rest = text.slice(this.settledText.length);
    const found: { references?: object } = {};
    const fresh = split(parser.parse(rest, found));
    if (found.references) {
      this.forget();
      return rest === text ? fresh : split(parser.parse(text, {}));
    }
    const blocks = [...this.settled, ...fresh];
    const line = fresh.length > 2 && fresh.at(-2)?.[0]?.map?.[0];
    if (line && !fresh.slice(0, -2).some(opensFormula)) {
      this.settled = blocks.slice(0, -2);
      this.settledText += `${rest.split("\n", line).join("\n")}\n`;
    }
    return blocks;
  }

  private forget() {
    this.settledText = "";
    this.settled = [];
  }
}
