import { expect, test } from "vitest";
import type { Entry } from "../../protocol/pi.ts";
import { stateOf } from "../../session/state.ts";
import { resumeCommand, seemsMidRun } from "./terminal.ts";

const endingWith = (message: object) =>
  stateOf([{ type: "message", id: "a", timestamp: new Date(0).toISOString(), message } as Entry]);

test("a file that ends in mid-run seems to be another pi's only while it is fresh", () => {
  const asked = endingWith({ role: "user", content: "" });
  expect(seemsMidRun(asked, 1000)).toBe(true);
  expect(seemsMidRun(asked, 3_600_000)).toBe(false);
  expect(seemsMidRun({ ...asked, hasAgent: true }, 1000)).toBe(false);
  expect(seemsMidRun(endingWith({ role: "assistant", stopReason: "toolUse" }), 1000)).toBe(true);
  expect(seemsMidRun(endingWith({ role: "assistant", stopReason: "stop" }), 1000)).toBe(false);
});

test("paths stay words in the command", () => {
  expect(resumeCommand(["pi"], "/a b/$(it's)", "/s.jsonl")).toBe(
    String.raw`cd '/a b/$(it'\''s)' && pi --session /s.jsonl`,
  );
});
