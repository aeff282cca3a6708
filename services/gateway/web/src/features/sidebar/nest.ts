import type { SessionRow } from "../../protocol/generated.ts";

/** `rows` in their order, except that a fork follows the session it came from. */
export function nest<R extends Pick<SessionRow, "file" | "parent">>(rows: R[]) {
  const byFile = new Map(rows.map((row) => [row.file, row]));
  const placed = new Map<R, number>();
  const place = (row: R, depth: number) => {
    if (placed.has(row)) return;
    placed.set(row, depth);
    for (const fork of rows) if (fork.parent === row.file) place(fork, depth + 1);
  };
  for (const row of rows) {
    // A family stands where its most recent member would. Copied files can form a cycle.
    const line = new Set([row]);
    for (const member of line) line.add(byFile.get(member.parent ?? "") ?? member);
    place([...line].at(-1) ?? row, 0);
  }
  return [...placed].map(([row, depth]) => ({ row, depth }));
}
