/** Two texts that were written without knowing of each other. Neither loses a word. */

/** Chinese has no spaces, so each of its characters counts as a word. */
const words = (text: string): string[] => text.match(/(?:(?!\p{sc=Han})[\p{L}\p{N}])+|./gsu) ?? [];

/** The one stretch of `base` that `text` replaces: what is left of it before and after. */
function kept(base: string[], text: string[]) {
  const most = Math.min(base.length, text.length);
  let [before, after] = [0, 0];
  while (before < most && base[before] === text[before]) before++;
  while (before + after < most && base.at(-1 - after) === text.at(-1 - after)) after++;
  return { text, before, after };
}

const between = (text: string[], before: number, after: number) =>
  text.slice(before, text.length - after).join("");

function both(theirs: string, ours: string) {
  if (theirs.includes(ours)) return theirs;
  return ours.includes(theirs) ? ours : `${theirs}\n\n${ours}`;
}

/** What neither has touched of `base`, the text that both began with, stands only once. */
export function merged(theirs: string, ours: string, base = "") {
  if (theirs === base) return ours;
  if (ours === base) return theirs;
  const old = words(base);
  const [a, b] = [kept(old, words(theirs)), kept(old, words(ours))];
  const [first, last] = a.before <= b.before ? [a, b] : [b, a];
  if (old.length - first.after < last.before) {
    const gap = old.length - last.before;
    return between(first.text, 0, gap) + between(last.text, last.before, 0);
  }
  const [before, after] = [first.before, Math.min(a.after, b.after)];
  const middle = both(between(a.text, before, after), between(b.text, before, after));
  return old.slice(0, before).join("") + middle + between(old, old.length - after, 0);
}
