/** Markdown as top-level blocks of tokens. Raw HTML is never parsed: it stays text. */

import { tex } from "@mdit/plugin-tex";
import MarkdownIt, { type Token } from "markdown-it";
import cjkFriendly from "markdown-it-cjk-friendly";
import { blockFormula, inlineFormula } from "./dollars.ts";

const parser = new MarkdownIt({ html: false, linkify: true, breaks: true })
  .use(cjkFriendly)
  .use(tex, { delimiters: "brackets", mathFence: true, render: () => "" });
parser.inline.ruler.after("escape", "dollars", inlineFormula);
parser.block.ruler.after("blockquote", "dollars", blockFormula, {
  alt: ["paragraph", "blockquote", "list"],
});
// Otherwise every `setup.py` and `README.md` would be a link to a country's domain.
parser.linkify.set({ fuzzyLink: false });
// Chinese has no space after an address, only its own punctuation.
const matchAtStart = parser.linkify.matchAtStart.bind(parser.linkify);
parser.linkify.matchAtStart = (text) =>
  matchAtStart(text.split(/[\s、。，！？；：（）「」《》【】]/, 1)[0] ?? "");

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
  /** The last parse's inline tokens by their text: a long list or table is one unsettled block. */
  private inlines = new Map<string, Token[]>();

  parse(source: string): Block[] {
    const text = source.replace(/\r\n?/g, "\n");
    if (!text.startsWith(this.settledText)) this.forget();
    const rest = text.slice(this.settledText.length);
    const found: { references?: object } = {};
    const tokens: Token[] = [];
    parser.block.parse(rest, parser, found, tokens);
    if (found.references) {
      this.forget();
      return split(parser.parse(text, {}));
    }
    this.fillInlines(tokens);
    const fresh = split(tokens);
    const blocks = [...this.settled, ...fresh];
    const line = fresh.length > 2 && fresh.at(-2)?.[0]?.map?.[0];
    if (line && !fresh.slice(0, -2).some(opensFormula)) {
      this.settled = blocks.slice(0, -2);
      this.settledText += `${rest.split("\n", line).join("\n")}\n`;
    }
    return blocks;
  }

  private fillInlines(tokens: Token[]) {
    const known = this.inlines;
    this.inlines = new Map();
    for (const token of tokens) {
      if (token.type !== "inline") continue;
      const { content } = token;
      token.children = known.get(content) ?? parser.parseInline(content, {})[0]?.children ?? [];
      this.inlines.set(content, token.children);
      known.set(content, token.children);
    }
  }

  private forget() {
    this.settledText = "";
    this.settled = [];
  }
}

/** A link's address without its percent signs. */
export const addressText = (address: string) => parser.utils.lib.mdurl.decode(address, "");
