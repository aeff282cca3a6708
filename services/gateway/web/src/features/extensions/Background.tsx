import { useComputed } from "@preact/signals";
import { CircleStop } from "lucide-preact";
import { useNow } from "../../lib/clock.ts";
import { duration, plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { backgroundJobs } from "../../session/facts.ts";
import type { Session } from "../../session/session.ts";
import { IconButton } from "../../ui/Button.tsx";

const t = texts({
  list: ["Background work", "后台任务"],
  end: ["End {label}", "结束 {label}"],
});

const Age = ({ since }: { since: number }) => <span>{duration(useNow() - since)}</span>;

/** What keeps the agent alive between runs. */
export function Background({ session }: { session: Session }) {
  const jobs = useComputed(() => backgroundJobs(session.state.value)).value;
  if (!jobs.length) return null;
  return (
    <ul class="background-jobs" aria-label={t("list")}>
      {jobs.map(({ label, since, pid }) => (
        <li key={pid ?? label}>
          <span class="dot background" />
          <code class="clip grow">{plain(label)}</code>
          <Age since={since} />
          {pid && (
            <IconButton
              class="small"
              icon={CircleStop}
              label={t("end", { label: plain(label) })}
              onClick={() => session.ask({ type: "end_background", pid })}
            />
          )}
        </li>
      ))}
    </ul>
  );
}
