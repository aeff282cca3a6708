/** Maths between dollars. Prices and shell variables are far more common, so doubt leaves text. */

import type { StateBlock, StateInline } from "markdown-it";

const INLINE = /(?<![\dA-Za-z$])(\$\$?)((?:[^$\\]|\\.)+)\1(?!(?!(?:th|s)\b)[\w{($])/sy;
/** The second dollar then begins a variable of its own, as in `$A:$B` and `"$1" "$@"`. */
const UNFINISHED = /^\s|\s$|[/:=,;(]$|(?<!\\)["`]/;
const WORDS = /[a-z]{2}\s+[a-z]{3}|^[\d.,]+\s+[a-z]{2}|[\p{sc=Han}、。，；]/iu;

const isProse = (text: string) => WORDS.test(text) && !/[\\^{=]/.test(text);

export function inlineFormula(state: StateInline, silent: boolean): boolean {
  INLINE.lastIndex = state.pos;
  const [whole, dollars, tex] = INLINE.exec(state.src) ?? [];
  if (!whole || !tex || INLINE.lastIndex > state.posMax) return false;
  if (isProse(tex) || UNFINISHED.test(dollars === "$" ? tex : tex.trim())) return false;
  if (!silent) state.push("math_inline", "math", 0).content = tex;
  state.pos += whole.length;
  return true;
}

/** From `$$` at a line's start to the next, which must end a line. Until that comes it is text. */
export function blockFormula(state: StateBlock, first: number, end: number, silent: boolean) {
  const lineAt = (line: number) => state.getLines(line, line + 1, state.blkIndent, false).trim();
  if (!state.src.startsWith("$$", (state.bMarks[first] ?? 0) + (state.tShift[first] ?? 0))) {
    return false;
  }
  const lines = [lineAt(first).slice(2)];
  while (!lines.at(-1)?.includes("$$")) {
    const next = first + lines.length;
    if (next >= end) return false;
    const ends = state.isEmpty(next) ? lines[0] : (state.sCount[next] ?? 0) < state.blkIndent;
    if (ends) return false;
    lines.push(lineAt(next));
  }
  const [tex = "", ...after] = lines.join("\n").split("$$");
  if (after.join("$$") || !tex.trim() || isProse(tex)) return false;
  if (silent) return true;
  state.line = first + lines.length;
  const formula = { block: true, content: tex, map: [first, state.line] };
  Object.assign(state.push("math_block", "math", 0), formula);
  return true;
}
