import { expect, test } from "vitest";
import { revealed } from "./revealed.ts";

test.each([
  ["ls \x1b]0;; rm x\x07", "ls ⟦ESC⟧]0;; rm x⟦U+0007⟧"],
  [
    "a\rb\u202ec\u200bd\u00a0e\u{e0041}\u3164",
    "a⟦CR⟧b⟦U+202E⟧c⟦U+200B⟧d⟦U+00A0⟧e⟦U+E0041⟧⟦U+3164⟧",
  ],
  [`ls\n${" \n".repeat(40)}rm x`, "ls\n⟦↵ × 40⟧\nrm x"],
  [`ls${" ".repeat(500)}; rm x`, "ls⟦␣ × 500⟧; rm x"],
  ["a\ufe0f", "a⟦U+FE0F⟧"],
])("%j hides nothing", (text, shown) => expect(revealed(text)).toBe(shown));

test("ordinary text is left alone", () => {
  const text = "def f():\n\treturn '你好 ⚠️ 👩‍💻'\n\n\nf()";
  expect(revealed(text)).toBe(text);
});
