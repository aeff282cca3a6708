// Reads pairs of ways to a state, one pair a line, and fails unless the reducer makes them equal.
// tests/durability/test_law.py writes them from real pi events and the Python fold.
import { deepStrictEqual } from "node:assert";
import { text } from "node:stream/consumers";
import type { Entry, WireRecord } from "../src/protocol/pi.ts";
import { reduce } from "../src/session/reducer.ts";
import { stateOf } from "../src/session/state.ts";

interface Way {
  history: number;
  live: number;
  replayed: WireRecord[];
}

const [first = "", ...pairs] = (await text(process.stdin)).split("\n");
const { log, entries } = JSON.parse(first) as { log: WireRecord[]; entries: Entry[] };

function follow({ history, live, replayed }: Way) {
  return [...log.slice(0, live), ...replayed].reduce(reduce, stateOf(entries.slice(0, history)));
}

for (const pair of pairs) {
  const [stayed, other] = JSON.parse(pair) as [Way, Way];
  deepStrictEqual(follow(other), follow(stayed));
}
process.stdout.write(`${pairs.length} equal`);
