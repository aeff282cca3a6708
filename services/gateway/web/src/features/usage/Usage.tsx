import "./usage.css";
import { ChartColumn } from "lucide-preact";
import { useState } from "preact/hooks";
import { serverNow } from "../../lib/clock.ts";
import { baseName, cost, count, plain } from "../../lib/format.ts";
import { get } from "../../lib/http.ts";
import { locale, texts } from "../../lib/i18n.ts";
import { stored } from "../../lib/stored.ts";
import type { Spend, Usage } from "../../protocol/generated.ts";
import { scan } from "../../session/lists.ts";
import { refreshes, shortPath } from "../../session/server.ts";
import { Callout } from "../../ui/Callout.tsx";
import { useLoad } from "../../ui/loading.tsx";
import { Nothing, Page, Section, Segments } from "../../ui/Page.tsx";
import { Chart, FORMATS } from "./Chart.tsx";
import { addDays, columns, type Measure } from "./series.ts";

const t = texts({
  title: ["Usage", "用量"],
  span: ["Period", "时间范围"],
  days: ["{n} days", "{n} 天"],
  all: ["All", "全部"],
  measure: ["Measure", "指标"],
  cost: ["Cost", "费用"],
  tokens: ["Tokens", "词元"],
  requests: ["Requests", "请求"],
  cached: ["Input from cache", "输入缓存命中"],
  time: ["Over time", "趋势"],
  models: ["By model", "按模型"],
  projects: ["By project", "按项目"],
  other: ["Other", "其他"],
  unnamed: ["Tools and summaries", "工具与总结"],
  share: ["{requests} {requests|request|requests} · {other}", "{requests} 次请求 · {other}"],
  tokenCount: ["{n} tokens", "{n} 词元"],
  nothing: ["No model was used in this period.", "这段时间没有使用模型。"],
  partial: [
    "Sessions are still being read, so these figures will grow.",
    "仍在读取会话，数字还会增加。",
  ],
  unreachable: ["A site does not answer, and is left out.", "有站点未响应，未计入。"],
});

const SPANS = [7, 30, 90, 0];
const NAMED_MODELS = 4;
const period = stored("usage-days", 30);

const ranked = (spends: Record<string, Spend>, measure: Measure) =>
  Object.entries(spends).sort(([, a], [, b]) => b[measure] - a[measure] || b.tokens - a.tokens);

const modelName = (key: string) => plain(key.slice(key.indexOf("/") + 1)) || t("unnamed");

interface ShareProps {
  title: string;
  spends: Record<string, Spend>;
  measure: Measure;
  /** A name, and what tells it from others of that name. */
  describe(key: string): [string, string];
}

function Shares({ title, spends, measure, describe }: ShareProps) {
  const all = ranked(spends, measure);
  const most = all[0]?.[1][measure] || 1;
  return (
    <Section title={title}>
      <ul class="card">
        {all.map(([key, spend]) => {
          const [name, detail] = describe(key);
          const other =
            measure === "cost" ? t("tokenCount", { n: count(spend.tokens) }) : cost(spend.cost);
          return (
            <li key={key}>
              <div class="grow">
                <div class="card-title clip">{name}</div>
                <div class="card-note clip">
                  {t("share", { requests: spend.requests, other })}
                  {detail && ` · ${detail}`}
                </div>
              </div>
              <span class="share">
                <i style={{ width: `${(spend[measure] / most) * 100}%` }} />
              </span>
              <span class="share-figure">{FORMATS[measure](spend[measure])}</span>
            </li>
          );
        })}
      </ul>
    </Section>
  );
}

function Totals({ total }: { total: Spend }) {
  const read = total.input + total.cacheRead + total.cacheWrite;
  const figures = {
    cost: cost(total.cost),
    tokens: count(total.tokens),
    requests: total.requests.toLocaleString(locale()),
    cached: `${Math.round((total.cacheRead / (read || 1)) * 100)}%`,
  };
  return (
    <dl class="usage-totals">
      {Object.entries(figures).map(([name, figure]) => (
        <div key={name} class="card">
          <dt class="card-note">{t(name as keyof typeof figures)}</dt>
          <dd>{figure}</dd>
        </div>
      ))}
    </dl>
  );
}

function Report({ usage, since, today }: { usage: Usage; since?: string; today: string }) {
  // Local models cost nothing, and a chart of zeros says nothing.
  const [chosen, choose] = useState<Measure>();
  const measure = chosen ?? (usage.total.cost > 0 ? "cost" : "tokens");
  const models = ranked(usage.models, measure)
    .slice(0, NAMED_MODELS)
    .map(([key]) => key);
  const first = since ?? [...Object.keys(usage.days), addDays(today, -6)].sort()[0] ?? today;
  const measures = ["cost", "tokens"] as const;
  return (
    <>
      <Totals total={usage.total} />
      <Section
        title={t("time")}
        beside={
          <Segments
            label={t("measure")}
            options={measures}
            name={t}
            value={measure}
            onChange={choose}
          />
        }
      >
        <Chart
          columns={columns(usage.rows, [first, today], models, measure)}
          names={[...models.map(modelName), t("other")]}
          measure={measure}
        />
      </Section>
      <Shares
        title={t("models")}
        spends={usage.models}
        measure={measure}
        describe={(key) => [modelName(key), plain(key.split("/")[0] ?? "")]}
      />
      <Shares
        title={t("projects")}
        spends={usage.projects}
        measure={measure}
        describe={(cwd) => [plain(baseName(cwd)), plain(shortPath(cwd))]}
      />
    </>
  );
}

async function read(days: number, signal: AbortSignal) {
  const now = new Date(serverNow());
  const today = new Date(+now - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
  const since = days ? addDays(today, 1 - days) : undefined;
  const tz = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return { usage: await get<Usage>("api/usage", { since, tz }, signal), since, today };
}

export function UsagePage() {
  const days = period.value;
  const setDays = (chosen: number) => {
    period.value = chosen;
  };
  const { value, error } = useLoad(
    (signal) => read(days, signal),
    [days, refreshes.value, scan.value?.stage],
  );
  const name = (n: number) => (n ? t("days", { n }) : t("all"));
  const { stage, unreachable } = value?.usage.scan ?? {};
  return (
    <Page title={t("title")} error={error}>
      <div>
        <Segments label={t("span")} options={SPANS} name={name} value={days} onChange={setDays} />
      </div>
      {stage && stage !== "done" && <Callout>{t("partial")}</Callout>}
      {!!unreachable?.length && <Callout tone="warning">{t("unreachable")}</Callout>}
      {value &&
        (value.usage.rows.length ? (
          <Report {...value} />
        ) : (
          <Nothing icon={ChartColumn}>{t("nothing")}</Nothing>
        ))}
    </Page>
  );
}
