import { useComputed, useSignal, useSignalEffect } from "@preact/signals";
import { ArrowDown, ArrowUp } from "lucide-preact";
import { h } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { settled } from "../../lib/firstScreen.ts";
import { texts } from "../../lib/i18n.ts";
import { unsent } from "../../session/delivery.ts";
import { isPrompt, openInterruption } from "../../session/facts.ts";
import { retryLater } from "../../session/server.ts";
import { underway } from "../../session/underway.ts";
import { useView, type View } from "../../session/view.ts";
import { IconButton } from "../../ui/Button.tsx";
import { NEAR_PX, useFollow } from "./follow.ts";
import { scrollToHit } from "./hit.ts";
import { Rail } from "./Rail.tsx";
import { RowView } from "./RowView.tsx";
import { answerRows, layOut, type Row, rowOf } from "./rows.ts";
import { Tail } from "./Tail.tsx";

const t = texts({
  label: ["Conversation", "对话"],
  top: ["Go to the top", "回到顶部"],
  bottom: ["Go to the bottom", "回到底部"],
});

/** The next page is read when the reader is this close to the edge of what is loaded. */
const READ_AHEAD_PX = 1500;
const TAIL = { kind: "tail" } as const;

/** The rows of the answer being written, and of prompts on their way to becoming entries. */
function liveRows({ session }: View): Row[] {
  const { partial, entries, running } = session.state.value;
  const leaf = entries.at(-1);
  const at = leaf ? Date.parse(leaf.timestamp) : 0;
  const rows = answerRows(partial ?? [], leaf?.id ?? null, { ids: [], at });
  const last = rows.at(-1);
  if (running && (last?.kind === "text" || last?.kind === "thinking")) last.growing = true;
  for (const { key, content } of underway(session)) {
    rows.push({ kind: "prompt", key, content, ids: [], at });
  }
  return rows;
}

function Scroller({ view }: { view: View }) {
  const { session } = view;
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const following = useFollow(
    scroller,
    content,
    () => !view.away.peek() && (view.wanted.peek() ?? "bottom") === "bottom",
  );
  const readingAt = useSignal(Number.POSITIVE_INFINITY);

  const unfinished = useComputed(() => {
    const state = session.state.value;
    // A run starts before its prompt is an entry. The last turn is then still the one before.
    const running = state.running && !underway(session).length;
    return !view.away.value && (running || !!openInterruption(state));
  });
  // Work folds when its run ends, but not under the eyes of someone who is reading further up.
  const held = useRef<string | null>(null);
  const liveFrom = useComputed(() => {
    const now = unfinished.value ? (view.entries.value.findLast(isPrompt)?.id ?? "") : null;
    held.current = following.value ? now : (held.current ?? now);
    return held.current;
  });
  const drawnEntries = useComputed(() => {
    const { hasAgent, named } = view.session.state.value;
    return hasAgent ? (named.get("drawn_entries") as string[] | undefined) : undefined;
  });
  const saved = useComputed(() => {
    const opened = view.opened.value;
    return layOut(view.entries.value, {
      isOpen: (key) => opened.get(key) ?? false,
      liveFrom: liveFrom.value,
      drawnEntries: drawnEntries.value,
      unfinished: unfinished.value || !!view.away.value?.hasAfter,
    });
  });
  const rows = view.away.value ? saved.value : [...saved.value, ...liveRows(view)];
  const hit = view.hit.value;
  const roomFor = useRef<object | null>(null);
  const shown = useRef(rows);
  shown.current = rows;

  const firstId = view.entries.value[0]?.id;
  const lastFirstId = useRef(firstId);
  const prepended = lastFirstId.current !== undefined && lastFirstId.current !== firstId;
  lastFirstId.current = firstId;

  function look() {
    const handle = list.current;
    if (!handle?.viewportSize) return;
    const { scrollOffset, scrollSize, viewportSize } = handle;
    const toEnd = scrollSize - scrollOffset - viewportSize;
    // Short last turns never scroll up to the line that is being read.
    const line = toEnd < NEAR_PX ? scrollSize : scrollOffset + viewportSize / 3;
    readingAt.value = shown.current[handle.findItemIndex(line)]?.at ?? Number.POSITIVE_INFINITY;
    if (view.wanted.peek()) return;
    const toTop = following.peek() ? scrollSize - viewportSize : scrollOffset;
    if (toTop < READ_AHEAD_PX) view.extend("before").catch(retryLater);
    if (toEnd < READ_AHEAD_PX) view.extend("after").catch(retryLater);
  }

  /** Leave room under the prompt just sent, so that it stands at the top while its answer grows. */
  function makeRoom() {
    const sent = view.sentAfter.peek();
    if (!sent || !content.current || !list.current || view.away.peek()) return;
    const before = shown.current.findLastIndex((row) => row.ids[0] === (sent.promptId ?? null));
    const index = shown.current.findIndex((row, i) => i > before && row.kind === "prompt");
    if (index < 0) {
      // It has gone back to the queue, or was an extension's command. Its room would be blank.
      const isGone = roomFor.current === sent && !session.state.peek().running;
      if (isGone || unsent(session).length) content.current.style.minHeight = "";
      return;
    }
    roomFor.current = sent;
    const height = list.current.getItemOffset(index) + list.current.viewportSize;
    content.current.style.minHeight = `${height}px`;
  }

  useLayoutEffect(makeRoom);
  useEffect(look, [rows.length, firstId]);

  useSignalEffect(() => {
    const place = view.wanted.value;
    if (!place) return;
    following.value = place === "bottom";
    const { id, words = "" } = typeof place === "object" ? place : { id: "" };
    const index = rowOf(id, words, saved.value, view.entries.peek());
    const row = saved.value[index];
    if (id && row?.kind === "work" && !row.open) return view.setOpen(row.key, true);
    if (words && row && !view.opened.peek().get(row.key)) view.setOpen(row.key, true);
    view.hit.value = row && words ? { key: row.key, words } : null;
    const frame = requestAnimationFrame(() => {
      if (place !== "bottom") list.current?.scrollToIndex(index, { align: "start" });
      // Rows are measured over the next frames; until then the position is an estimate.
      setTimeout(() => {
        if (view.wanted.peek() === place) view.wanted.value = null;
        const element = content.current?.querySelector(
          `[data-row="${CSS.escape(row?.key ?? "")}"]`,
        );
        if (id && element) scrollToHit(element, words);
        look();
      }, 250);
    });
    return () => cancelAnimationFrame(frame);
  });

  return (
    <div class="transcript">
      {h(
        "section",
        { class: "scroller", ref: scroller, tabIndex: 0, "aria-label": t("label") },
        <div ref={content}>
          <Virtualizer
            ref={list}
            scrollRef={scroller}
            data={[...rows, TAIL]}
            shift={prepended}
            bufferSize={settled.value ? 400 : 0}
            itemSize={140}
            onScroll={look}
            onResize={makeRoom}
          >
            {(row) =>
              row.kind === "tail" ? (
                <Tail key="tail" />
              ) : (
                <RowView key={row.key} row={row} words={hit?.key === row.key ? hit.words : ""} />
              )
            }
          </Virtualizer>
        </div>,
      )}
      <Rail readingAt={readingAt} />
      <Jumps hidden={following} />
    </div>
  );
}

function Jumps({ hidden }: { hidden: { value: boolean } }) {
  const view = useView();
  if (hidden.value) return null;
  return (
    <div class="jumps">
      <IconButton icon={ArrowUp} label={t("top")} onClick={() => view.show("top")} />
      <IconButton icon={ArrowDown} label={t("bottom")} onClick={() => view.show("bottom")} />
    </div>
  );
}

export function Transcript() {
  const view = useView();
  // Row heights are cached by position, which means nothing once the entries are replaced.
  const key = `${view.generation.value}/${view.session.head.value?.leafId}`;
  return <Scroller key={key} view={view} />;
}
