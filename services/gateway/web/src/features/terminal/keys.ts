/** What the keys that a phone's keyboard lacks send. */

const ARROWS = { "←": "D", "↓": "B", "↑": "A", "→": "C" } as const;

export type Arrow = keyof typeof ARROWS;
export const arrows = Object.keys(ARROWS) as Arrow[];

/** Full-screen programs ask for the `application` form. */
export const arrowKey = (arrow: Arrow, application: boolean) =>
  `\x1b${application ? "O" : "["}${ARROWS[arrow]}`;

export function withCtrl(keys: string): string {
  const arrow = keys.startsWith("\x1b") && /^.[O[]([A-D])$/.exec(keys);
  if (arrow) return `\x1b[1;5${arrow[1]}`;
  if (keys === "?") return "\x7f";
  return /^[ @-_a-z]$/.test(keys) ? String.fromCharCode(keys.charCodeAt(0) & 31) : keys;
}
