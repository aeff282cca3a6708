/** Usage rows as the columns of a chart. Days are `YYYY-MM-DD`, and reckoned with in UTC. */

import type { UsageRow } from "../../protocol/generated.ts";

export type Measure = "cost" | "tokens";

export interface Column {
  /** A day, or over a long span a month as `YYYY-MM`. */
  period: string;
  /** One for each named model, and a last one for all the others. */
  parts: number[];
  total: number;
}

const DAY_MS = 86_400_000;
const MOST_DAYS = 120;
const MOST_MONTHS = 120;

export const addDays = (day: string, days: number) =>
  new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);

function periods(first: string, last: string): string[] {
  const days = (Date.parse(last) - Date.parse(first)) / DAY_MS + 1;
  if (days <= MOST_DAYS) return Array.from({ length: days }, (_, n) => addDays(first, n));
  const months = [last.slice(0, 7)];
  while (`${months[0]}-01` > first && months.length < MOST_MONTHS) {
    months.unshift(addDays(`${months[0]}-01`, -1).slice(0, 7));
  }
  return months;
}

/** Every period from `first` to `last` has a column, also one without usage. */
export function columns(
  rows: UsageRow[],
  [first, last]: [string, string],
  models: string[],
  measure: Measure,
): Column[] {
  const all = periods(first, last).map((period) => ({
    period,
    parts: Array<number>(models.length + 1).fill(0),
    total: 0,
  }));
  const byPeriod = new Map(all.map((column) => [column.period, column]));
  for (const row of rows) {
    const column = byPeriod.get(row.day) ?? byPeriod.get(row.day.slice(0, 7));
    if (!column) continue;
    const part = models.includes(row.model) ? models.indexOf(row.model) : models.length;
    column.parts[part] = (column.parts[part] ?? 0) + row[measure];
    column.total += row[measure];
  }
  return all;
}

/** The least round number, with a round half, that is not below `value`. */
export function ceiling(value: number): number {
  if (value <= 0) return 1;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/** The top, middle and foot of a scale of dollars, all with the decimals that the middle needs. */
export function costLabels(top: number): string[] {
  const isExact = (digits: number) => Math.abs(Number((top / 2).toFixed(digits)) - top / 2) < 1e-12;
  const digits = [0, 2, 3, 4, 5].find(isExact) ?? 6;
  return [top, top / 2, 0].map((dollars) => `$${dollars.toFixed(digits)}`);
}
