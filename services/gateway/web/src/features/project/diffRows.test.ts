import { expect, test } from "vitest";
import type { PatchLine } from "../../protocol/generated.ts";
import { type Context, diffRows } from "./diffRows.ts";

const PATCH = ["gap0", " 5", "-6", "+6", "+7", " 8", "gap0", " 20", "-20", " 21", " 22", " 23"].map(
  (line) => ({ sign: line.replace(/\d+/, ""), number: Number(line.replace(/\D+/, "")), text: "" }),
) as PatchLine[];

const drawn = (split: boolean, context?: Context) =>
  diffRows(PATCH, split, context)
    .map((row) => {
      if (row.kind === "gap") return `(${row.hidden})`;
      return `${(split ? row.left : row.right)?.old ?? ""}|${row.right?.new ?? ""}`;
    })
    .join(" ");

test("lines have both their numbers, and face each other side by side", () => {
  const end = "7|8 (11) 19|20 20| 21|21 22|22 23|23 (Infinity)";
  expect(drawn(false)).toBe(`(4) 5|5 6| |6 |7 ${end}`);
  expect(drawn(true)).toBe(`(4) 5|5 6|6 |7 ${end}`);
});

test("context grows from both sides of a gap, and ends with the file", () => {
  const lines = Array.from({ length: 24 }, () => "");
  expect(drawn(true, { lines, shown: { 0: 9, 1: 1, 2: 9 } })).toBe(
    "(0) 1|1 2|2 3|3 4|4 5|5 6|6 |7 7|8 8|9 (9) 18|19 19|20 20| 21|21 22|22 23|23 24|24",
  );
});
