/** What a terminal sends for a key. Pure. */

type Press = Pick<KeyboardEvent, "key" | "ctrlKey" | "altKey" | "shiftKey" | "metaKey">;

const PLAIN: Record<string, string> = { Enter: "\r", Escape: "\x1b", Tab: "\t", Backspace: "\x7f" };
const LETTERS: Record<string, string> = {
  ArrowUp: "A",
  ArrowDown: "B",
  ArrowRight: "C",
  ArrowLeft: "D",
  End: "F",
  Home: "H",
};
const NUMBERS: Record<string, number> = { Insert: 2, Delete: 3, PageUp: 5, PageDown: 6 };

/** Undefined for text, which comes as input, and for what is the browser's, such as pasting. */
export function sequenceOf({ key, ctrlKey, altKey, shiftKey, metaKey }: Press): string | undefined {
  if (metaKey) return;
  const modifiers = 1 + Number(shiftKey) + 2 * Number(altKey) + 4 * Number(ctrlKey);
  const held = modifiers > 1 ? `;${modifiers}` : "";
  if (LETTERS[key]) return `\x1b[${held && `1${held}`}${LETTERS[key]}`;
  if (NUMBERS[key]) return `\x1b[${NUMBERS[key]}${held}~`;
  if (key === "Tab" && shiftKey) return "\x1b[Z";
  if (PLAIN[key]) return held ? `\x1b[${PLAIN[key].charCodeAt(0)}${held}u` : PLAIN[key];
  if (!/^[a-z]$/i.test(key) || !(ctrlKey || altKey) || (ctrlKey && key === "v")) return;
  const letter = ctrlKey ? String.fromCharCode(key.charCodeAt(0) & 31) : key;
  return altKey ? `\x1b${letter}` : letter;
}

export const pasted = (text: string) => `\x1b[200~${text.replaceAll("\x1b", "")}\x1b[201~`;
