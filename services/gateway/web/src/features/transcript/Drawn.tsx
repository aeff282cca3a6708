/** Lines that an extension has drawn for a terminal, and the cards that pi draws on request. */

import { useComputed } from "@preact/signals";
import { type ComponentChildren, h, type RefObject } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { pause } from "../../lib/browser.ts";
import { texts } from "../../lib/i18n.ts";
import { perSession } from "../../session/perSession.ts";
import { useOpen, useView } from "../../session/view.ts";
import { Button } from "../../ui/Button.tsx";
import { SoughtWords } from "./hit.ts";
import { Ansi } from "./Output.tsx";

const t = texts({
  more: ["Expand", "展开"],
  less: ["Collapse", "收起"],
  plain: ["Plain view", "普通视图"],
  drawn: ["Extension's view", "扩展视图"],
});

/** Of `.drawn` in output.css: a character's width, and the room on both sides. */
const CELL_PX = 7.25;
const MARGINS_PX = 22;
const REDRAW_MS = 250;

/** How many characters fit in a line of `Lines` inside this element. 0 until it is known. */
export function useColumns(box: RefObject<HTMLElement | null>): number {
  const [columns, setColumns] = useState(0);
  useLayoutEffect(() => {
    const sizes = new ResizeObserver(([entry]) => {
      const width = entry?.contentRect.width ?? 0;
      if (width)
        setColumns(Math.min(Math.max(Math.floor((width - MARGINS_PX) / CELL_PX), 20), 500));
    });
    if (box.current) sizes.observe(box.current);
    return () => sizes.disconnect();
  }, []);
  return columns;
}

export const Lines = ({ lines }: { lines: string[] }) =>
  h("pre", { class: "drawn", tabIndex: 0 }, <Ansi text={lines.join("\n")} />);

/** Rows come and go as they scroll, and a drawing outlasts the agent that made it. */
const drawingsOf = perSession(() => new Map<string, string[] | null>());

interface Props {
  of: { toolCallId: string } | { entryId: string };
  /** It is drawn again when this changes. */
  version?: unknown;
  /** Shown if no extension draws it, or no agent runs. */
  children?: ComponentChildren;
}

export function Drawn({ of, version, children }: Props) {
  const { session } = useView();
  const id = Object.values(of).join();
  const box = useRef<HTMLDivElement>(null);
  const columns = useColumns(box);
  const hasAgent = useComputed(() => session.state.value.hasAgent).value;
  const live = session.connection.value === "live";
  const [expanded, toggleExpanded] = useOpen(`expanded/${id}`);
  // A search finds words in the entry itself, which a drawing may leave out.
  const [isPlain, togglePlain] = useOpen(`plain/${id}`, !!useContext(SoughtWords) && !!children);
  const [lines, setLines] = useState(drawingsOf(session).get(id));
  const asking = useRef<Promise<unknown>>(Promise.resolve());

  useEffect(() => {
    if (!hasAgent || !live || !columns) return;
    let wanted = true;
    const draw = async () => {
      if (!wanted) return;
      const command = { type: "get_card", ...of, columns, expanded };
      const card = await session.ask<{ lines: string[] | null }>(command).catch(() => null);
      if (card) drawingsOf(session).set(id, card.lines);
      setLines(drawingsOf(session).get(id) ?? null);
      await pause(REDRAW_MS);
    };
    asking.current = asking.current.then(draw);
    return () => {
      wanted = false;
    };
  }, [hasAgent, live, columns, expanded, version]);

  return (
    <div ref={box} class="drawn-card">
      {lines && !isPlain ? <Lines lines={lines} /> : children}
      {lines && (
        <div class="drawn-actions">
          {!isPlain && (
            <Button kind="quiet" class="small" onClick={toggleExpanded}>
              {t(expanded ? "less" : "more")}
            </Button>
          )}
          {children && (
            <Button kind="quiet" class="small" onClick={togglePlain}>
              {t(isPlain ? "drawn" : "plain")}
            </Button>
          )}
        </div>
      )}
    </div>
  );
}
