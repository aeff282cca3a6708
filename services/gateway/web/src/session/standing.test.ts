import { expect, test } from "vitest";
import type { Attention } from "../protocol/generated.ts";
import { mostUrgent, standingOf } from "./standing.ts";

const news = (reason: Attention["reason"], unread = true) => ({ reason, unread }) as Attention;

test.each([
  ["idle", news("failed"), "failed"],
  ["stopped", news("done"), "done"],
  ["idle", news("failed", false), undefined],
  ["idle", news("waiting"), undefined],
  ["working", news("failed"), "working"],
  ["starting", undefined, "starting"],
  [undefined, news("interrupted"), "interrupted"],
] as const)("a session that is %s with %j stands as %s", (activity, attention, standing) => {
  expect(standingOf(activity, attention)).toBe(standing);
});

test("a project shows the most urgent of its sessions", () => {
  expect(mostUrgent(["working", undefined, "failed", "done"])).toBe("failed");
});
