/** A file's patch as the rows that Changes draws. Pure. */

import type { PatchLine } from "../../protocol/generated.ts";

export interface Line {
  sign: "+" | "-" | " ";
  text: string;
  /** Its numbers in the old and in the new file. */
  old?: number;
  new?: number;
  /** The lines that are coloured together with it, and its place among them. */
  block: { lines: string[]; at: number };
  /** The line that it replaces or is replaced by. */
  other?: string;
}

export type DiffRow =
  | { kind: "lines"; left?: Line; right?: Line }
  /** Above a hunk, or with no `hunk` below the last. `hidden` is Infinity where it is not known. */
  | { kind: "gap"; gap: number; hunk?: number; hidden: number; text: string };

export interface Context {
  /** The new file's lines, once some were asked for. */
  lines: string[];
  /** By gap, how many of them are shown on each of its sides. */
  shown: Record<number, number>;
}

const GIT_CONTEXT = 3;
const BLOCK_LINES = 40;

function hunksOf(lines: PatchLine[]) {
  const hunks: { text: string; lines: PatchLine[] }[] = [];
  for (const line of lines) {
    if (line.sign === "gap") hunks.push({ text: line.text, lines: [] });
    else if (hunks.length) hunks.at(-1)?.lines.push(line);
    else hunks.push({ text: "", lines: [line] });
  }
  return hunks;
}

/** Removed and added lines face each other in the order in which they come. */
function rowsOf(lines: Line[], split: boolean): DiffRow[] {
  const rows: DiffRow[] = [];
  for (let at = 0; at < lines.length; ) {
    const run = (sign: string) => {
      const start = at;
      while (lines[at]?.sign === sign) at++;
      return lines.slice(start, at);
    };
    for (const line of run(" "))
      rows.push({ kind: "lines", left: split ? line : undefined, right: line });
    const [removed, added] = [run("-"), run("+")];
    if (removed.length === added.length) {
      for (const [n, line] of removed.entries()) {
        line.other = added[n]?.text;
        Object.assign(added[n] ?? {}, { other: line.text });
      }
    }
    if (!split) for (const right of [...removed, ...added]) rows.push({ kind: "lines", right });
    for (let n = 0; split && n < Math.max(removed.length, added.length); n++) {
      rows.push({ kind: "lines", left: removed[n], right: added[n] });
    }
  }
  return rows;
}

export function diffRows(patch: PatchLine[], split: boolean, context?: Context): DiffRow[] {
  let rows: DiffRow[] = [];
  let [next, growth] = [1, 0];
  let blocks = { old: [] as string[], new: [] as string[] };
  const make = (sign: Line["sign"], number: number, text: string): Line => {
    if (Math.max(blocks.old.length, blocks.new.length) >= BLOCK_LINES)
      blocks = { old: [], new: [] };
    if (sign === " ") blocks.old.push(text);
    const lines = sign === "-" ? blocks.old : blocks.new;
    const block = { lines, at: lines.push(text) - 1 };
    if (sign !== "-") next = number + 1;
    if (sign === " ") return { sign, text, block, old: number - growth, new: number };
    growth += sign === "+" ? 1 : -1;
    return { sign, text, block, [sign === "+" ? "new" : "old"]: number };
  };
  const add = (lines: Line[]) => {
    rows = rows.concat(rowsOf(lines, split));
  };
  const unchanged = (count: number, from = next) =>
    (context?.lines.slice(from - 1, from - 1 + count) ?? []).map((text, n) =>
      make(" ", from + n, text),
    );

  const hunks = hunksOf(patch);
  for (const [hunk, { text, lines }] of hunks.entries()) {
    const start = lines.find(({ sign }) => sign !== "-")?.number ?? next;
    const wanted = context?.shown[hunk] ?? 0;
    add(unchanged(hunk ? Math.min(wanted, start - next) : 0));
    const above = Math.min(wanted, start - next);
    const hidden = start - next - above;
    if (hidden) blocks = { old: [], new: [] };
    if (hidden || hunks.length > 1) rows.push({ kind: "gap", gap: hunk, hunk, hidden, text });
    add(unchanged(above, start - above));
    add(lines.map((line) => make(line.sign as Line["sign"], line.number ?? 0, line.text)));
  }
  if (patch.length > GIT_CONTEXT && patch.slice(-GIT_CONTEXT).every(({ sign }) => sign === " ")) {
    add(unchanged(context?.shown[hunks.length] ?? 0));
    const hidden = context ? context.lines.length + 1 - next : Number.POSITIVE_INFINITY;
    if (hidden > 0) rows.push({ kind: "gap", gap: hunks.length, hidden, text: "" });
  }
  return rows;
}
