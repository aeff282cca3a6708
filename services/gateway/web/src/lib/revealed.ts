/** Text for a decision that depends on all of it: no character is invisible or pushes others away. */

const INVISIBLE = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;
const ENDS_IN_EMOJI = /\p{Extended_Pictographic}\ufe0f?$/u;
const BLANK_LINES = /\n(?:[ \t]*\n){3,}/g;
const WIDE_GAP = /[ \t]{41,}/g;
const NAMES: Record<string, string> = { "\x1b": "ESC", "\r": "CR" };

function nameOf(character: string, at: number, text: string) {
  const shapesEmoji = "\ufe0f\u200d".includes(character);
  if (shapesEmoji && ENDS_IN_EMOJI.test(text.slice(Math.max(0, at - 3), at))) return character;
  const code = character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  return `⟦${NAMES[character] ?? `U+${code}`}⟧`;
}

export const revealed = (text: string) =>
  text
    .replace(INVISIBLE, nameOf)
    .replace(WIDE_GAP, (gap) => `⟦␣ × ${gap.length}⟧`)
    .replace(BLANK_LINES, (gap) => `\n⟦↵ × ${gap.split("\n").length - 2}⟧\n`);
