import { expect, test } from "vitest";
import { sequenceOf } from "./keys.ts";

const NONE = { ctrlKey: false, altKey: false, shiftKey: false, metaKey: false };

test.each([
  ["ArrowDown", {}, "\x1b[B"],
  ["ArrowUp", { shiftKey: true }, "\x1b[1;2A"],
  ["PageDown", {}, "\x1b[6~"],
  ["Tab", { shiftKey: true }, "\x1b[Z"],
  ["Enter", { shiftKey: true }, "\x1b[13;2u"],
  ["s", { ctrlKey: true }, "\x13"],
  ["p", { ctrlKey: true, altKey: true }, "\x1b\x10"],
  ["s", {}, undefined],
  ["v", { ctrlKey: true }, undefined],
  ["Enter", { metaKey: true }, undefined],
])("%s with %o", (key, held, sent) => {
  expect(sequenceOf({ ...NONE, ...held, key })).toBe(sent);
});
