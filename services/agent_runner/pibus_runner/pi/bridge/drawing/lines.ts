// A component's lines as they leave pi: bounded, and with no escape but colours and styles.
import type { Component } from "@earendil-works/pi-tui";

const MAX_CHARACTERS = 64_000;
const MAX_LINES = 1000;
const CURSOR = { "\x1b_pi:fc\x07": "\x1b[7m", "\x1b_pi:/fc\x07": "\x1b[27m" };
// biome-ignore lint/suspicious/noControlCharactersInRegex: links, images and pi's own markers
const STRINGS = /\x1b[\]_P^X][^\x07\x1b]*(?:\x07|\x1b\\)?/g;

/** A component that fails says so in its place. */
export function linesOf(component: Pick<Component, "render">, columns: number): string[] {
  try {
    const lines: string[] = [];
    let room = MAX_CHARACTERS;
    for (const drawn of component.render(columns)) {
      const line = String(drawn).replace(STRINGS, (s) => CURSOR[s as keyof typeof CURSOR] ?? "");
      room -= line.length;
      if (room < 0 || lines.length === MAX_LINES) return [...lines, "…"];
      lines.push(line.trimEnd());
    }
    return lines;
  } catch (error) {
    return [`\x1b[31m${String(error).slice(0, 500)}\x1b[39m`];
  }
}
