import { stored } from "./stored.ts";

type Language = "en" | "zh";

export const language = stored<Language>(
  "language",
  navigator.language.startsWith("zh") ? "zh" : "en",
);

export const locale = () => (language.value === "zh" ? "zh-CN" : "en");

type Values = Record<string, string | number>;

/**
 * A feature's texts, each as `[English, Chinese]`. `{name}` is filled in, and `{n|file|files}`
 * picks by number. A component that calls the result redraws when the language changes.
 */
export function texts<Key extends string>(table: Record<Key, readonly [string, string]>) {
  return (key: Key, values: Values = {}): string =>
    table[key][language.value === "zh" ? 1 : 0].replace(
      /\{(\w+)(?:\|([^|}]*)\|([^}]*))?\}/g,
      (_, name: string, one?: string, many?: string) => {
        const value = values[name] ?? "";
        if (one !== undefined) return value === 1 ? one : (many ?? "");
        const isSmall = Number.isInteger(value) && Number(value) < 1000; // and needs no `Intl`
        return isSmall ? String(value) : value.toLocaleString(locale());
      },
    );
}
