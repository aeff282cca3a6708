/** Finding the words of a search hit in a row, wherever the row keeps them. */

import { createContext } from "preact";
import { useContext } from "preact/hooks";

const literal = (text: string) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** A hit's words have their white space tidied, and lines are drawn with none between them. */
export const patternOf = (words: string) =>
  new RegExp(words.trim().split(/\s+/).map(literal).join("\\s*"), "giu");

/** For words that span Markdown's marks, which are not drawn. */
const unmarkedPatternOf = (words: string) =>
  new RegExp(words.match(/[\p{L}\p{N}]+/gu)?.join("[^\\p{L}\\p{N}]*") ?? "(?!)", "giu");

/** Whether any text in `value` has the words. */
export function holds(value: unknown, words: string): boolean {
  if (!words.trim() || !value) return false;
  if (typeof value === "string") return value.search(patternOf(words)) >= 0;
  return typeof value === "object" && Object.values(value).some((part) => holds(part, words));
}

/** The words that led to this row, if a search did. What would hide them is shown whole. */
export const SoughtWords = createContext("");
export const useHoldsHit = (value: unknown) => holds(value, useContext(SoughtWords));

/** Highlighted code and formatted text spread one match over several nodes. */
function rangesOf(row: Element, pattern: RegExp): Range[] {
  const nodes: { node: Node; start: number }[] = [];
  let text = "";
  const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    if (node.parentElement?.closest(".glimpse, .row-actions")) continue;
    nodes.push({ node, start: text.length });
    text += node.textContent;
  }
  return [...text.matchAll(pattern)].slice(0, 100).map(({ index, 0: match }) => {
    const range = new Range();
    const from = nodes.findLast(({ start }) => start <= index);
    const to = nodes.findLast(({ start }) => start < index + match.length);
    if (from) range.setStart(from.node, index - from.start);
    if (to) range.setEnd(to.node, index + match.length - to.start);
    return range;
  });
}

/** Code and output scroll in boxes of their own, sideways too. */
function centre(range: Range) {
  for (let box = range.startContainer.parentElement; box; box = box.parentElement) {
    const [match, frame] = [range.getClientRects()[0], box.getBoundingClientRect()];
    if (!match) return;
    box.scrollTop += match.top - frame.top - frame.height / 2;
    if (match.left < frame.left || match.right > frame.right) {
      box.scrollLeft += match.left - frame.left - frame.width / 4;
    }
    if (box.matches(".scroller")) return;
  }
}

/** Draw the eye to a row that a search or the tree led to. */
export function scrollToHit(row: Element, words: string) {
  const tint = getComputedStyle(row).getPropertyValue("--accent-soft");
  row.animate({ backgroundColor: [tint, tint, "transparent"] }, 2000);
  if (!words.trim()) return;
  let shown: Highlight | undefined;
  const markMatches = () => {
    if (shown && CSS.highlights?.get("hit") !== shown) return changes.disconnect();
    const exact = rangesOf(row, patternOf(words));
    const ranges = exact.length ? exact : rangesOf(row, unmarkedPatternOf(words));
    if (ranges[0] && !shown?.size) centre(ranges[0]);
    if (!CSS.highlights) return ranges[0] && changes.disconnect();
    shown = new Highlight(...ranges);
    CSS.highlights.set("hit", shown);
  };
  // The rest of a large output and the colours of code arrive later.
  const changes = new MutationObserver(markMatches);
  changes.observe(row, { childList: true, characterData: true, subtree: true });
  markMatches();
}
