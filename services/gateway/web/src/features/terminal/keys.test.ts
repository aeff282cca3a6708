import { expect, test } from "vitest";
import { arrowKey, withCtrl } from "./keys.ts";

test("Ctrl changes a letter or an arrow, and leaves other text as it is", () => {
  expect(["c", "C", "[", " ", "中", "ls"].map(withCtrl).join()).toBe("\x03,\x03,\x1b,\0,中,ls");
  expect(withCtrl(arrowKey("←", true))).toBe("\x1b[1;5D");
  expect([arrowKey("↑", false), arrowKey("↑", true)]).toEqual(["\x1b[A", "\x1bOA"]);
});
