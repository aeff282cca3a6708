/** A diff's line in syntax colours, with what differs from its counterpart marked. */

import { type Signal, signal } from "@preact/signals";
import { h } from "preact";
import { plain } from "../../lib/format.ts";
import { highlighter } from "../../ui/markdown/Code.tsx";
import type { Line } from "./diffRows.ts";

type Token = { text: string; style?: string };

const MAX_BLOCK_CHARS = 8000;
const MAX_LINE_CHARS = 5000;
const coloured = new WeakMap<string[], Signal<Token[][]>>();

function tokensOf(html: string): Token[][] {
  const template = Object.assign(document.createElement("template"), { innerHTML: html });
  const texts = document.createTreeWalker(template.content, NodeFilter.SHOW_TEXT);
  const lines: Token[][] = [[]];
  while (texts.nextNode()) {
    const style = texts.currentNode.parentElement?.className;
    for (const [n, text] of (texts.currentNode.nodeValue ?? "").split("\n").entries()) {
      if (n) lines.push([]);
      lines.at(-1)?.push({ text, style });
    }
  }
  return lines;
}

/** A block is coloured in a task of its own, after the first of its lines is drawn. */
function colours({ lines, at }: Line["block"], language: string): Token[] | undefined {
  const loaded = highlighter();
  if (loaded && !coloured.has(lines)) {
    const tokens = signal<Token[][]>([]);
    coloured.set(lines, tokens);
    setTimeout(() => {
      const code = lines.map((line) => plain(line).replaceAll("\r", "")).join("\n");
      const html = code.length <= MAX_BLOCK_CHARS && loaded.highlight(code, language);
      if (html) tokens.value = tokensOf(html);
    });
  }
  return coloured.get(lines)?.value[at];
}

/** The whole words between what both start and end with. Nothing if they share too little. */
function differing(text: string, other: string): [number, number] {
  const words = (each: string): string[] => each.match(/\w+|\W/gu) ?? [];
  const [mine, theirs] = [words(text), words(other)];
  const most = Math.min(mine.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < most && mine[head] === theirs[head]) head++;
  while (head + tail < most && mine.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const start = mine.slice(0, head).join("").length;
  const end = mine.slice(0, mine.length - tail).join("").length;
  return end - start < text.trim().length ? [start, end] : [0, 0];
}

export function LineText({ line, language }: { line: Line; language: string }) {
  const text = plain(line.text.slice(0, MAX_LINE_CHARS));
  if (line.text.length > MAX_LINE_CHARS) return `${text}…`;
  const other = line.other?.slice(0, MAX_LINE_CHARS);
  const [start, end] = other === undefined ? [0, 0] : differing(text, plain(other));
  let at = 0;
  return (colours(line.block, language) ?? [{ text }]).map(({ text, style }) => {
    const [from, to] = [Math.max(start - at, 0), Math.max(end - at, 0)];
    const marked = text.slice(from, to);
    at += text.length;
    const parts = marked ? [text.slice(0, from), h("b", null, marked), text.slice(to)] : text;
    return style ? h("span", { class: style }, parts) : parts;
  });
}
