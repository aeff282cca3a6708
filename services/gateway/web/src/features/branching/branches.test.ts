import { expect, test } from "vitest";
import type { TreeNode } from "../../protocol/generated.ts";
import { treeLines } from "./branches.ts";

const node = (id: string, parentId: string | null, active = false) =>
  ({ id, parentId, active }) as TreeNode;

test("the active branch is a straight line, with the others indented where they part", () => {
  const nodes = [
    node("root", null, true),
    node("on", "root", true),
    node("off", "root"),
    node("end", "off"),
  ];
  expect(treeLines(nodes).map(({ node, depth }) => node.id + depth)).toEqual([
    "root0",
    "off1",
    "end1",
    "on0",
  ]);
});

test("a chain of 20,000 entries is laid out", () => {
  const nodes = Array.from({ length: 20_000 }, (_, n) => node(`${n}`, n ? `${n - 1}` : null));
  expect(treeLines(nodes)).toHaveLength(20_000);
});
