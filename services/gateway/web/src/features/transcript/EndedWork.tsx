import { plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { Callout } from "../../ui/Callout.tsx";

const t = texts({
  ended: ["Background work was ended with the agent", "后台任务已随代理一同结束"],
});

/** From the log until the next pi has saved it, and from then on from that entry. */
export function EndedWork({ ended }: { ended: unknown }) {
  const { labels, cause } = (ended ?? {}) as { labels?: string[]; cause?: string };
  if (!Array.isArray(labels)) return null;
  return (
    <Callout tone="warning" title={t("ended")}>
      {plain([...labels.map((label) => `• ${label}`), cause].join("\n"))}
    </Callout>
  );
}
