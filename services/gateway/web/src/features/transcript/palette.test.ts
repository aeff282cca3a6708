import { expect, test } from "vitest";
import { nearest } from "./palette.ts";

test("a colour keeps its hue, and greys become text or muted text", () => {
  const named = ["187,0,0", "187,187,0", "0,187,0", "0,187,187", "0,0,187", "187,0,187"];
  expect(named.map(nearest).join()).toBe("red,yellow,green,cyan,blue,magenta");
  expect(["204, 102, 110", "128, 128, 128", "229, 229, 231"].map(nearest)).toEqual([
    "red",
    "black",
    undefined,
  ]);
});
