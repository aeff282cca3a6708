/** Context use against both thresholds, the checkpoint's state, and the context over time. */

import { useComputed } from "@preact/signals";
import { useMemo, useState } from "preact/hooks";
import { count, dateTime, preciseDuration } from "../../lib/format.ts";
import { get } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { History } from "../../protocol/generated.ts";
import type { Entry } from "../../protocol/pi.ts";
import { detailsOf } from "../../session/details.ts";
import { contextTokens } from "../../session/facts.ts";
import type { Session } from "../../session/session.ts";
import { Button } from "../../ui/Button.tsx";
import { useLoad } from "../../ui/loading.tsx";
import { places, type Sample, samplesOf } from "./samples.ts";
import { phaseText, statusOf } from "./status.ts";
import "./compaction.css";

const t = texts({
  used: ["{used} of {size} tokens", "{used} / {size} 词元"],
  tokens: ["{n} tokens", "{n} 词元"],
  unknown: ["Measured with the next answer", "下次回答时测得"],
  start: ["Background summary from", "后台总结起点"],
  pi: ["pi pauses and compacts at", "pi 暂停并压缩的阈值"],
  chart: ["Context over time", "上下文随时间的变化"],
  compactions: ["Compactions", "压缩次数"],
  saved: ["Waiting saved", "节省的等待"],
  spent: ["Spent on summaries", "总结所用"],
  earlier: ["Include the earlier part", "包含更早的部分"],
});

const PAGE = 1000;
const PAGES_UNASKED = 5;
const [WIDTH, HEIGHT] = [320, 140];

/** The samples of what precedes the entries that the page has. */
function useEarlier(session: Session, first: string | undefined) {
  const [pages, setPages] = useState(PAGES_UNASKED);
  const wanted = session.hasBefore.value;
  const loading = useLoad(
    async (signal) => {
      let samples: Sample[] = [];
      let before = wanted ? first : undefined;
      for (let page = 0; before && page < pages && !signal.aborted; page++) {
        const query = { ...session.query, before, limit: PAGE, light: true };
        const history = await get<History>("api/session", query);
        const entries = history.entries as Entry[];
        samples = [...samplesOf(entries), ...samples];
        before = history.hasBefore ? entries[0]?.id : undefined;
      }
      return { first, samples, partial: !!before };
    },
    [first, wanted, pages],
  );
  const earlier = loading.value?.first === first ? loading.value : undefined;
  return { ...earlier, error: loading.error, loadAll: () => setPages(Infinity) };
}

export function ContextPanel({ session }: { session: Session }) {
  const details = detailsOf(session);
  const entries = details.entries.value;
  const status = useComputed(() => statusOf(session)).value;
  const earlier = useEarlier(session, entries[0]?.id);
  const samples = useMemo(
    () => [...(earlier.samples ?? []), ...samplesOf(entries)],
    [earlier.samples, entries],
  );
  const total = (of: (sample: Sample) => unknown) =>
    samples.reduce((sum, sample) => sum + Number(of(sample) ?? 0), 0);
  const used = contextTokens(entries);
  const size = status?.window || details.contextWindow.value || 0;
  const limits = [
    { name: "start", tokens: status?.startAt ?? 0 } as const,
    { name: "pi", tokens: status?.piThreshold ?? 0 } as const,
  ].filter(({ tokens }) => tokens > 0);
  const share = (tokens: number) => `${Math.min(100, (100 * tokens) / size)}%`;
  const amounts = { used: count(used ?? 0), n: count(used ?? 0), size: count(size) };
  return (
    <div class="context-panel">
      <section>
        <p class="context-use">{t(used ? (size ? "used" : "tokens") : "unknown", amounts)}</p>
        {size > 0 && (
          <div class="context-bar">
            <span class="used" style={{ width: share(used ?? 0) }} />
            {limits.map(({ name, tokens }) => (
              <span key={name} class={`limit ${name}`} style={{ left: share(tokens) }} />
            ))}
          </div>
        )}
        <dl>
          {limits.map(({ name, tokens }) => (
            <Fact key={name} label={t(name)} swatch={name} value={count(tokens)} />
          ))}
        </dl>
        {status && (
          <p class="context-phase" role="status" data-phase={status.phase}>
            {phaseText(status.phase)}
          </p>
        )}
      </section>
      {samples.length > 1 && <Chart samples={samples} size={size} limits={limits} />}
      <dl>
        <Fact label={t("compactions")} value={`${total((s) => s.compaction)}`} />
        <Fact label={t("saved")} value={preciseDuration(total((s) => s.savedMs))} />
        <Fact label={t("spent")} value={t("tokens", { n: count(total((s) => s.spent)) })} />
      </dl>
      {earlier.partial && <Button onClick={earlier.loadAll}>{t("earlier")}</Button>}
      {earlier.error && <p class="danger">{earlier.error}</p>}
    </div>
  );
}

function Fact({ label, value, swatch }: { label: string; value: string; swatch?: string }) {
  return (
    <div>
      <dt>
        {swatch && <span class={`limit ${swatch}`} />}
        {label}
      </dt>
      <dd>{value}</dd>
    </div>
  );
}

interface ChartProps {
  samples: Sample[];
  size: number;
  limits: { name: string; tokens: number }[];
}

function Chart({ samples, size, limits }: ChartProps) {
  const top = samples.reduce((most, { context = 0 }) => Math.max(most, context), size || 1);
  const xs = places(samples).map((place) => (place * WIDTH).toFixed(1));
  const y = (tokens: number) => (HEIGHT * (1 - tokens / top)).toFixed(1);
  const line = samples.flatMap(({ context }, i) => (context ? [`${xs[i]},${y(context)}`] : []));
  const end = line.at(-1)?.split(",")[0] ?? 0;
  const cuts = samples.map(({ compaction }, i) => (compaction ? `M${xs[i]},0V${HEIGHT}` : ""));
  return (
    <figure class="context-chart">
      <figcaption>
        <span>{t("chart")}</span>
        <span class="muted">0 – {count(top)}</span>
      </figcaption>
      <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} preserveAspectRatio="none" role="img">
        <title>{t("chart")}</title>
        <polygon points={`0,${HEIGHT} ${line.join(" ")} ${end},${HEIGHT}`} />
        <path class="cuts" d={cuts.join("")} />
        {limits.map(({ name, tokens }) => (
          <path key={name} class={`limit ${name}`} d={`M0,${y(tokens)}H${WIDTH}`} />
        ))}
        <polyline points={line.join(" ")} />
      </svg>
      <div class="muted">
        <span>{dateTime(samples[0]?.at ?? 0)}</span>
        <span>{dateTime(samples.at(-1)?.at ?? 0)}</span>
      </div>
    </figure>
  );
}
