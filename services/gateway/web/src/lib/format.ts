import { computed } from "@preact/signals";
import { locale, texts } from "./i18n.ts";

const t = texts({
  seconds: ["{s} s", "{s} 秒"],
  minutes: ["{m} min {s} s", "{m} 分 {s} 秒"],
  hours: ["{h} h {m} min", "{h} 小时 {m} 分"],
  now: ["now", "刚刚"],
  m: ["{n}m", "{n} 分钟"],
  h: ["{n}h", "{n} 小时"],
  d: ["{n}d", "{n} 天"],
});

export function duration(ms: number): string {
  const s = Math.max(0, Math.floor(ms / 1000));
  if (s < 60) return t("seconds", { s });
  const m = Math.floor(s / 60);
  return m < 60 ? t("minutes", { m, s: s % 60 }) : t("hours", { h: Math.floor(m / 60), m: m % 60 });
}

export function preciseDuration(ms: number): string {
  return ms < 10_000 ? t("seconds", { s: (Math.max(ms, 0) / 1000).toFixed(1) }) : duration(ms);
}

export function age(at: number, now: number): string {
  const minutes = Math.floor((now - at) / 60_000);
  if (minutes < 1) return t("now");
  if (minutes < 60) return t("m", { n: minutes });
  if (minutes < 1440) return t("h", { n: Math.floor(minutes / 60) });
  if (minutes < 7 * 1440) return t("d", { n: Math.floor(minutes / 1440) });
  const thisYear = new Date(at).getFullYear() === new Date(now).getFullYear();
  const parts = thisYear ? ({ day: "numeric" } as const) : ({ year: "numeric" } as const);
  return new Date(at).toLocaleDateString(locale(), { month: "short", ...parts });
}

/** Making one takes far longer than using it, and every turn on screen shows a time. */
const dateTimes = computed(
  () => new Intl.DateTimeFormat(locale(), { dateStyle: "medium", timeStyle: "short" }),
);

export const dateTime = (at: number) =>
  Number.isNaN(+new Date(at)) ? "" : dateTimes.value.format(at);

function scaled(n: number, [unit, ...larger]: string[]): string {
  const rounded = Math.round(n * 10) / 10;
  return rounded >= 1000 && larger.length ? scaled(n / 1000, larger) : `${rounded}${unit}`;
}

/** Not with `Intl`, whose first use takes as long as drawing the first screen. */
export const count = (n: number) => scaled(n, ["", "K", "M", "B", "T"]);

export function cost(dollars: number): string {
  if (dollars > 0 && dollars < 0.001) return "<$0.001";
  return `$${dollars.toFixed(dollars > 0 && dollars < 0.1 ? 3 : 2)}`;
}

export function bytes(n: number): string {
  if (n < 1024) return `${n} B`;
  return n < 2 ** 20 ? `${Math.ceil(n / 1024)} KB` : `${(n / 2 ** 20).toFixed(1)} MB`;
}

/** Those that are not empty, in one line. */
export const dotted = (...parts: unknown[]) => parts.filter(Boolean).join(" · ");

export const baseName = (path: string) => path.split("/").findLast(Boolean) ?? path;

export const folderOf = (path: string) => path.replace(/\/?[^/]*\/?$/, "");

/** `path` as seen from `folder`, written with `prefix`, if it is inside. */
export const within = (path: string, folder: string, prefix = "") =>
  folder && path.startsWith(`${folder}/`) ? prefix + path.slice(folder.length + 1) : path;

// Control sequences, operating-system commands such as links and titles, and stray controls.
const ESCAPES =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it removes
  /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]?|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]/g;

/** Text without terminal escapes, except those that `keep` accepts. */
export const plain = (text: string, keep?: (sequence: string) => boolean) =>
  text.replace(ESCAPES, (sequence) => (keep?.(sequence) ? sequence : ""));
