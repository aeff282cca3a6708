import { cost, count } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { detailsOf } from "../../session/details.ts";
import { contextTokens } from "../../session/facts.ts";
import type { Session } from "../../session/session.ts";

const t = texts({
  share: ["Context: {used} of {size} tokens", "上下文：{used} / {size} 词元"],
  used: ["Context: {used} tokens", "上下文：{used} 词元"],
  cost: ["Cost of this session", "本会话的费用"],
});

export function ContextMeter({ session }: { session: Session }) {
  const { entries, contextWindow, row } = detailsOf(session);
  const tokens = contextTokens(entries.value);
  const size = contextWindow.value;
  const spent = row.value?.cost;
  const percent = tokens && size ? Math.round((100 * tokens) / size) : null;
  const label = t(size ? "share" : "used", { used: count(tokens ?? 0), size: count(size ?? 0) });
  return (
    <div class="meter">
      {tokens && (
        <span class="meter-context" role="img" aria-label={label} title={label}>
          {percent !== null && <span class="ring" style={{ "--share": `${percent}%` }} />}
          {percent === null ? count(tokens) : `${percent}%`}
        </span>
      )}
      {!!spent && (
        <span class="meter-cost" title={t("cost")}>
          {cost(spent)}
        </span>
      )}
    </div>
  );
}
