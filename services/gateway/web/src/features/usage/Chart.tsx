import { useState } from "preact/hooks";
import { cost, count } from "../../lib/format.ts";
import { locale, texts } from "../../lib/i18n.ts";
import { type Column, ceiling, costLabels, type Measure } from "./series.ts";

const t = texts({ label: ["Usage over time", "用量趋势"] });

export const FORMATS = { cost, tokens: count };

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, ArrowDown: -1, ArrowUp: 1 };

function nameOf(period: string) {
  const unit = period.length > 7 ? ({ day: "numeric" } as const) : ({ year: "numeric" } as const);
  return new Date(period).toLocaleDateString(locale(), {
    month: "short",
    timeZone: "UTC",
    ...unit,
  });
}

interface Props {
  columns: Column[];
  /** One for each part of a column. */
  names: string[];
  measure: Measure;
}

/** Stacked bars. The pointer or the arrow keys pick a column, whose figures stand above them. */
export function Chart({ columns, names, measure }: Props) {
  const format = FORMATS[measure];
  const [picked, pick] = useState<string>();
  const found = columns.findIndex(({ period }) => period === picked);
  const index =
    found < 0
      ? Math.max(
          columns.findLastIndex(({ total }) => total),
          0,
        )
      : found;
  const shown = columns[index];
  if (!shown) return null;
  const top = ceiling(Math.max(...columns.map(({ total }) => total)));
  const labels = measure === "cost" ? costLabels(top) : [top, top / 2, 0].map(count);
  const onKeyDown = (event: KeyboardEvent) => {
    const next = event.key in STEPS && columns[index + (STEPS[event.key] ?? 0)];
    if (!next) return;
    event.preventDefault();
    pick(next.period);
  };
  const ticks = new Set([0, (columns.length - 1) >> 1, columns.length - 1]);
  return (
    <div class="card chart">
      <div class="chart-figure">
        <strong>{format(shown.total)}</strong> <span class="muted">{nameOf(shown.period)}</span>
      </div>
      <div class="chart-scale" aria-hidden="true">
        {labels.map((label) => (
          <span key={label}>{label}</span>
        ))}
      </div>
      <div
        class="chart-bars"
        role="slider"
        tabIndex={0}
        aria-label={t("label")}
        aria-valuemin={0}
        aria-valuemax={columns.length - 1}
        aria-valuenow={index}
        aria-valuetext={`${nameOf(shown.period)}: ${format(shown.total)}`}
        onKeyDown={onKeyDown}
      >
        {columns.map(({ period, parts }) => (
          <div
            key={period}
            class={period === shown.period ? "picked" : undefined}
            onPointerEnter={() => pick(period)}
          >
            {parts.map(
              (value, part) =>
                value > 0 && (
                  <i
                    key={part}
                    class={`series-${part}`}
                    style={{ height: `${(value / top) * 100}%` }}
                  />
                ),
            )}
          </div>
        ))}
      </div>
      <div class="chart-periods" aria-hidden="true">
        {columns.map(
          ({ period }, at) => ticks.has(at) && <span key={period}>{nameOf(period)}</span>,
        )}
      </div>
      <ul class="chart-legend">
        {names.map(
          (name, part) =>
            columns.some(({ parts }) => parts[part]) && (
              <li key={name}>
                <span class={`dot series-${part}`} />
                <span class="clip">{name}</span>
                {!!shown.parts[part] && <span class="muted">{format(shown.parts[part])}</span>}
              </li>
            ),
        )}
      </ul>
    </div>
  );
}
