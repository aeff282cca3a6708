/** An edit as lines to draw. */

import { diffLines } from "diff";
import type { Json } from "../../protocol/pi.ts";

export interface DiffLine {
  sign: "+" | "-" | " " | "gap";
  number?: number;
  text: string;
}

const DIFF_WITHIN_MS = 30;

/** pi's own diff has a sign, a line number and the text on each line, and `...` for a gap. */
function fromPi(diff: string): DiffLine[] {
  // pi numbers unchanged lines as in the old file; a reader looks for them in the new one.
  let growth = 0;
  return diff.split("\n").map((line): DiffLine => {
    const [, sign, number, text = ""] = /^([-+ ]) *(\d+) ?(.*)$/s.exec(line) ?? [];
    if (sign === " ") return { sign, number: Number(number) + growth, text };
    if (sign !== "+" && sign !== "-") return { sign: "gap", text };
    growth += sign === "+" ? 1 : -1;
    return { sign, number: Number(number), text };
  });
}

function between(before: string, after: string): DiffLine[] {
  const options = { timeout: DIFF_WITHIN_MS, ignoreNewlineAtEof: true };
  const changes = diffLines(before, after, options) ?? [
    { value: before, added: false, removed: true },
    { value: after, added: true, removed: false },
  ];
  return changes.flatMap(({ value, added, removed }) =>
    value
      .replace(/\n$/, "")
      .split("\n")
      .map((text): DiffLine => ({ sign: added ? "+" : removed ? "-" : " ", text })),
  );
}

/** What the edit did if pi has said so, else what it asks for. Old sessions have one edit a call. */
export function editLines(given: Json, details: Json | null | undefined): DiffLine[] {
  if (typeof details?.diff === "string") {
    return fromPi(details.diff).filter(({ sign }, i, all) => sign !== "gap" || (i && all[i + 1]));
  }
  const edits: Json[] = Array.isArray(given.edits) ? given.edits : [given];
  return edits.flatMap((edit, index) => [
    ...(index ? [{ sign: "gap" as const, text: "" }] : []),
    ...between(String(edit?.oldText ?? ""), String(edit?.newText ?? "")),
  ]);
}
