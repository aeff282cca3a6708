import { diffWordsWithSpace } from "diff";
import { h } from "preact";
import { useState } from "preact/hooks";
import { plain } from "../../lib/format.ts";
import type { DiffLine } from "./diff.ts";
import { useHoldsHit } from "./hit.ts";
import { ShowAll } from "./Output.tsx";

const SHOWN_LINES = 300;
const MAX_COMPARED_CHARS = 400;
const CLASSES = { "+": "added", "-": "removed", " ": "", gap: "gap" };

/** Where one line replaces one other, mark the words that differ. */
function words(lines: DiffLine[], index: number) {
  const { sign, text } = lines[index] as DiffLine;
  const first = sign === "-" ? index : index - 1;
  const [above, before, after, below] = [-1, 0, 1, 2].map((offset) => lines[first + offset]);
  const paired =
    before?.sign === "-" && after?.sign === "+" && above?.sign !== "-" && below?.sign !== "+";
  if (!paired || before.text.length + after.text.length > MAX_COMPARED_CHARS) return plain(text);
  return diffWordsWithSpace(plain(before.text), plain(after.text))
    .filter((part) => !(sign === "-" ? part.added : part.removed))
    .map((part) => (part.added || part.removed ? h("b", null, part.value) : part.value));
}

export function DiffView({ lines }: { lines: DiffLine[] }) {
  const [all, setAll] = useState(false);
  const sought = useHoldsHit(lines.slice(SHOWN_LINES));
  const shown = all || sought ? lines : lines.slice(0, SHOWN_LINES);
  const rows = shown.map(({ sign, number }, index) => (
    <div
      key={index}
      class={CLASSES[sign]}
      data-line={number}
      data-sign={sign === "gap" ? "⋯" : sign}
    >
      {words(lines, index)}
    </div>
  ));
  const size = lines.reduce((sum, line) => sum + line.text.length, 0);
  return (
    <>
      {h("pre", { class: "code diff", tabIndex: 0 }, rows)}
      {shown.length < lines.length && <ShowAll size={size} onClick={() => setAll(true)} />}
    </>
  );
}
