/** Draw the eye to a row that a search or the tree led to. */
export function scrollToHit(row: Element, words = "") {
  const mark = getComputedStyle(row).getPropertyValue("--accent-soft");
  row.animate({ backgroundColor: [mark, mark, "transparent"] }, 2000);
  const needle = words.trim().toLowerCase();
  if (!needle) return;
  const ranges: Range[] = [];
  const nodes = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
  for (let node = nodes.nextNode(); node; node = nodes.nextNode()) {
    const text = node.textContent ?? "";
    const start = text.toLowerCase().indexOf(needle);
    if (start < 0 || start + needle.length > text.length) continue;
    const range = new Range();
    range.setStart(node, start);
    range.setEnd(node, start + needle.length);
    ranges.push(range);
  }
  CSS.highlights?.set("hit", new Highlight(...ranges));
  ranges[0]?.startContainer.parentElement?.scrollIntoView({ block: "center" });
}
