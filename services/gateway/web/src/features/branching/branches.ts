import type { TreeNode } from "../../protocol/generated.ts";

export interface Line {
  node: TreeNode;
  depth: number;
  /** A branch starts here. */
  first: boolean;
  /** A branch ends here. */
  last: boolean;
}

/**
 * A tree as indented lines. The active branch, or else the newest, keeps its parent's depth and
 * comes after its siblings, so that a long session stays a straight line. No recursion, since a
 * chain can be deeper than the stack.
 */
export function treeLines(nodes: TreeNode[]): Line[] {
  const children = new Map<string | null, TreeNode[]>();
  const ids = new Set(nodes.map(({ id }) => id));
  for (const node of nodes) {
    const parent = node.parentId !== null && ids.has(node.parentId) ? node.parentId : null;
    if (!children.get(parent)?.push(node)) children.set(parent, [node]);
  }
  const lines: Line[] = [];
  const stack: Line[] = [];
  const push = (parent: string | null, depth: number) => {
    const below = children.get(parent) ?? [];
    const main = below.find(({ active }) => active) ?? below.at(-1);
    const others = below.filter((node) => node !== main).reverse();
    for (const node of main ? [main, ...others] : []) {
      const first = node !== main;
      stack.push({ node, depth: depth + Number(first), first, last: !children.has(node.id) });
    }
  };
  push(null, 0);
  for (let line = stack.pop(); line; line = stack.pop()) {
    lines.push(line);
    push(line.node.id, line.depth);
  }
  return lines;
}
