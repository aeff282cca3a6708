import fc from "fast-check";
import { expect, test } from "vitest";
import type { WireRecord } from "../protocol/pi.ts";
import { openInterruption } from "./facts.ts";
import { reduce } from "./reducer.ts";
import { stateOf } from "./state.ts";

const after = (...records: object[]) => (records as WireRecord[]).reduce(reduce, stateOf([]));

const START = { type: "message_start", message: { role: "assistant", content: [] } };
const delta = (text: string) => ({
  type: "message_update",
  assistantMessageEvent: { type: "text_delta", contentIndex: 0, delta: text },
});
const prompt = (entryId: string, parentId: string | null, at = 0) => ({
  type: "message_end",
  message: { role: "user", content: "Hello" },
  ...{ entryId, parentId, savedAt: new Date(at).toISOString() },
});
const CRASH = {
  type: "pi_exit",
  reason: "crash",
  code: 1,
  error: null,
  interrupted: true,
  at: 5000,
};

test("deltas make the same text wherever they are cut, also inside an emoji", () => {
  const sameText = fc.property(fc.string({ unit: "grapheme" }), fc.nat(), (text, n) => {
    const cut = n % (text.length + 1);
    const state = after(START, delta(text.slice(0, cut)), delta(text.slice(cut)));
    expect(state.partial).toEqual([{ type: "text", text }]);
  });
  fc.assert(sameText, { seed: 1 });
});

test("an entry that does not continue the branch is not shown, and asks for history", () => {
  const state = after(prompt("a", null), prompt("c", "b"));
  expect([state.entries.length, state.diverged]).toEqual([1, true]);
});

test("a crash keeps the partial answer, and is hidden once the user has moved on", () => {
  const crashed = [prompt("a", null, 1000), { type: "agent_start" }, START, delta("Half"), CRASH];
  expect(after(...crashed)).toMatchObject({ running: false, partial: [{ text: "Half" }] });
  expect(openInterruption(after(...crashed))?.reason).toBe("crash");
  expect(openInterruption(after(...crashed, prompt("b", "a", 6000)))).toBeNull();
});

test("a record of an unknown type changes nothing", () => {
  const state = after(START);
  expect(reduce(state, { type: "from_the_future" } as never)).toBe(state);
});
