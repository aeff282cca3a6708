import { expect, test } from "vitest";
import { nest } from "./nest.ts";

const nested = (...pairs: [string, string | null][]) =>
  nest(pairs.map(([file, parent]) => ({ file, parent }))).map(({ row, depth }) => row.file + depth);

test("a fork follows its parent, which rises to the fork's place", () => {
  expect(nested(["fork", "old"], ["other", "unlisted"], ["old", null])).toEqual([
    "old0",
    "fork1",
    "other0",
  ]);
});

test("sessions that name each other as parent are both listed", () => {
  expect(nested(["a", "b"], ["b", "a"])).toEqual(["b0", "a1"]);
});
