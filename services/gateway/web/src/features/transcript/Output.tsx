/** What a program printed: its colours kept, every other escape dropped. */

import Anser from "anser";
import { h } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { bytes, plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { Button } from "../../ui/Button.tsx";
import { useHoldsHit } from "./hit.ts";
import { nearest } from "./palette.ts";

const t = texts({ all: ["Show all {size}", "显示全部 {size}"] });

/** Laying out much more than this at once makes the page stutter. */
const SHOWN_CHARS = 30_000;
const MAX_SPANS = 4000;

export const ShowAll = ({ size, onClick }: { size: number; onClick(): unknown }) => (
  <Button kind="quiet" class="small show-all" onClick={onClick}>
    {t("all", { size: bytes(size) })}
  </Button>
);

export function Ansi({ text }: { text: string }) {
  return useMemo(() => {
    // A progress bar redraws its line after a carriage return; only the last drawing counts.
    const lines = text.split("\n").map((line) => line.split("\r").findLast(Boolean) ?? "");
    const colored = plain(lines.join("\n"), (sequence) => /^.\[[\d;]*m$/.test(sequence));
    const parts = Anser.ansiToJson(colored, { remove_empty: true });
    if (parts.length > MAX_SPANS) return plain(colored);
    return parts.map(({ content, fg, bg, decorations, ...part }) => {
      const isInverted = "isInverted" in part && part.isInverted;
      const colors = isInverted ? ["inverted"] : [fg && nearest(fg), bg && "filled"];
      const names = [...colors, ...decorations].flatMap((name) => (name ? `ansi-${name}` : []));
      return names.length ? h("span", { class: names.join(" ") }, content) : content;
    });
  }, [text]);
}

/** With `tail`, the end is what matters: it is kept in view as the text grows. */
export function Output({ text, tail = false }: { text: string; tail?: boolean }) {
  const [all, setAll] = useState(false);
  const box = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (tail && atEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);
  const onScroll = ({ currentTarget: pre }: { currentTarget: HTMLElement }) => {
    atEnd.current = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 8;
  };
  const sought = useHoldsHit(text);
  const cut = !all && !sought && text.length > SHOWN_CHARS;
  const shown = !cut ? text : tail ? text.slice(-SHOWN_CHARS) : text.slice(0, SHOWN_CHARS);
  if (!text) return null;
  return (
    <>
      {h(
        "pre",
        { class: "code output", ref: box, tabIndex: 0, onScroll },
        <Ansi text={shown.trimEnd()} />,
      )}
      {cut && <ShowAll size={text.length} onClick={() => setAll(true)} />}
    </>
  );
}
