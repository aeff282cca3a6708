import { expect, test } from "vitest";
import type { Entry } from "../../protocol/pi.ts";
import { answerRows, type Layout, layOut, rowOf } from "./rows.ts";

function chain(...messages: object[]): Entry[] {
  return messages.map((message, n) => {
    const timestamp = new Date(n * 1000).toISOString();
    return {
      type: "message",
      id: `e${n}`,
      parentId: n ? `e${n - 1}` : null,
      timestamp,
      message,
    } as Entry;
  });
}

const call = (id: string) => ({
  role: "assistant",
  content: [{ type: "toolCall", id, name: "edit", arguments: { path: "a.py" } }],
});
const result = (toolCallId: string, isError = false) => ({
  role: "toolResult",
  toolCallId,
  toolName: "edit",
  content: [],
  isError,
});
const answer = { role: "assistant", content: [{ type: "text" as const, text: "Done" }] };
const TURN = chain(
  { role: "user", content: "Go" },
  call("a"),
  result("a", true),
  call("b"),
  result("b"),
  answer,
);
const FINISHED: Layout = { isOpen: () => false, liveFrom: null, unfinished: false };
const kinds = (entries: Entry[], layout: Layout) => layOut(entries, layout).map((row) => row.kind);

test("finished work is one row that counts its calls, failures, files and time", () => {
  expect(kinds(TURN, FINISHED)).toEqual(["prompt", "work", "text", "totals"]);
  expect(layOut(TURN, FINISHED)[1]).toMatchObject({ calls: 2, failed: 1, files: 1, ms: 4000 });
});

test("work in progress stays open and has no totals", () => {
  const layout = { ...FINISHED, liveFrom: "e0", unfinished: true };
  expect(kinds(TURN, layout)).toEqual(["prompt", "tool", "tool", "text"]);
});

test("a page that starts inside a turn has the keys that the whole turn will have", () => {
  const keys = (entries: Entry[]) => layOut(entries, FINISHED).map((row) => row.key);
  expect(keys(TURN.slice(2))).toEqual(keys(TURN).slice(1));
});

test("an answer keeps its row when it is saved", () => {
  const [growing] = answerRows(answer.content, "e4", { ids: [], at: 0 });
  expect(layOut(TURN, FINISHED).find((row) => row.kind === "text")?.key).toBe(growing?.key);
});

test("an entry without the fields that pi writes hides nothing else", () => {
  const odd = chain(
    { role: "user" },
    { role: "assistant" },
    { role: "assistant", content: [null, 7] },
    answer,
  );
  expect(kinds(odd, FINISHED)).toEqual(["prompt", "text", "totals"]);
});

const interruption = (parentId: string, details: object) =>
  ({
    type: "custom_message",
    customType: "pibus-interrupted",
    id: "cut",
    parentId,
    details,
  }) as Entry;

test("a call that was interrupted keeps its output, outside the folded work", () => {
  const tools = [{ toolCallId: "b", toolName: "edit", output: "so far" }];
  const rows = layOut([...TURN.slice(0, 4), interruption("e3", { text: "", tools })], FINISHED);
  expect(rows.map(({ kind }) => kind)).toEqual(["prompt", "work", "tool", "totals", "ending"]);
  expect(rows[2]).toMatchObject({ cutOff: true, outputSoFar: "so far" });
});

test("interrupted thinking is shown once, whether or not pi saved it", () => {
  const thought = { type: "thinking", thinking: "Hm" };
  const aborted = { role: "assistant", content: [thought], stopReason: "aborted" };
  for (const saved of [[], [aborted]]) {
    const before = chain({ role: "user", content: "Go" }, call("a"), result("a"), ...saved);
    const rows = layOut([...before, interruption("e3", { text: "", thinking: "Hm" })], FINISHED);
    expect(rows.filter(({ kind }) => kind === "thinking")).toMatchObject([{ cutOff: true }]);
  }
});

test("a hit leads to the row of its answer that has the words, also across a line break", () => {
  const content = [
    { type: "thinking", thinking: "Hm" },
    { type: "text", text: "the\nthinking man" },
  ];
  const entries = chain({ role: "assistant", content });
  const rows = layOut(entries, FINISHED);
  expect(
    ["the thinking", "thinking", "hm"].map((words) => rowOf("e0", words, rows, entries)),
  ).toEqual([1, 1, 0]);
});
