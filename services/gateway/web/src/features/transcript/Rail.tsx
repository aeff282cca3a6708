import type { ReadonlySignal } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { narrow, pause } from "../../lib/browser.ts";
import { plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { messageOf, textOf } from "../../protocol/pi.ts";
import { useView } from "../../session/view.ts";
import { useLoad } from "../../ui/loading.tsx";
import { report } from "../../ui/toast.tsx";

const t = texts({ label: ["Turns", "对话轮次"], image: ["Image", "图片"] });

/** A long session's outline is larger than its first page, which the user is waiting for. */
const OUTLINE_AFTER_MS = 400;
const MIN_TURNS = 3;
/** A longer session gets this many ticks, spread evenly. */
const MAX_TICKS = 40;

function moveFocus(event: KeyboardEvent) {
  const tick = event.currentTarget as HTMLElement;
  const next = { ArrowUp: tick.previousElementSibling, ArrowDown: tick.nextElementSibling };
  (next[event.key as keyof typeof next] as HTMLElement | null)?.focus();
}

export function Rail({ readingAt }: { readingAt: ReadonlySignal<number> }) {
  const view = useView();
  const { session } = view;
  const entries = view.entries.value;
  const leaf = view.away.value?.leafId ?? session.head.value?.leafId;
  const whole = !view.away.value && !session.head.value?.hasBefore;
  const hidden = narrow.value;
  const outline = useLoad(
    (signal) =>
      whole || hidden
        ? undefined
        : pause(OUTLINE_AFTER_MS, signal).then(() => session.outline(leaf)),
    [leaf, hidden],
  );

  const ticks = useMemo(() => {
    const known = (outline.value?.turns ?? []).filter(({ kind }) => kind === "prompt");
    const turns = new Map(known.map(({ id, text, at }) => [id, { id, text, at }]));
    for (const entry of entries) {
      const message = messageOf(entry);
      if (message?.role !== "user" || turns.has(entry.id)) continue;
      const text = textOf(message.content).slice(0, 120);
      turns.set(entry.id, { id: entry.id, text, at: Date.parse(entry.timestamp) });
    }
    const all = [...turns.values()];
    const step = Math.max(1, (all.length - 1) / (MAX_TICKS - 1));
    return all.filter((_, i) => Math.round(Math.round(i / step) * step) === i);
  }, [outline.value, entries]);

  if (hidden || ticks.length < MIN_TURNS) return null;
  const here = Math.max(
    0,
    ticks.findLastIndex(({ at }) => at <= readingAt.value),
  );
  return (
    <nav class="rail" aria-label={t("label")}>
      {ticks.map(({ id, text }, index) => (
        <button
          key={id}
          type="button"
          aria-label={plain(text) || t("image")}
          aria-current={index === here || undefined}
          tabIndex={index === here ? 0 : -1}
          onKeyDown={moveFocus}
          onClick={() => view.show({ id }).catch(report)}
        />
      ))}
    </nav>
  );
}
