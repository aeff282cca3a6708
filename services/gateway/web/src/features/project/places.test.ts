import { expect, test } from "vitest";
import { looksLikePath, placeOf } from "./places.ts";

test.each([
  ["src/a.py:32", "", "src/a.py", 32],
  ["/p/src/a.py:3:14", "", "src/a.py", 3],
  ["../a.py#L7-L9", "docs", "a.py", 7],
  ["./b.md#title", "docs", "docs/b.md", undefined],
])("%s is a place in the project", (text, from, path, line) => {
  expect(placeOf(text, "/p", from)).toEqual({ path, line, isFolder: false });
});

test.each(["../a", "/p2/a", "javascript:alert(1)", "//host/a", "#top", "~/a"])(
  "%s is none",
  (text) => expect(placeOf(text, "/p")).toBeUndefined(),
);

test("only code that looks like a path is a link", () => {
  const codes = ["a.py", "x/y.zig", "y.zig:3", "src/", "os.path", "a/b", "1.5", "cat a.py", ".py"];
  expect(codes.filter(looksLikePath)).toEqual(codes.slice(0, 4));
});
