import { useState } from "preact/hooks";
import { cost, count } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { detailsOf } from "../../session/details.ts";
import { shortPath } from "../../session/server.ts";
import type { Session } from "../../session/session.ts";
import { Button, CopyButton } from "../../ui/Button.tsx";
import { Dialog } from "../../ui/Dialog.tsx";
import { Checkbox } from "../../ui/form.tsx";
import { useLoad } from "../../ui/loading.tsx";
import { report } from "../../ui/toast.tsx";

const t = texts({
  title: ["Session details", "会话详情"],
  project: ["Project", "项目"],
  file: ["File", "文件"],
  messages: ["Messages", "消息"],
  tokens: ["Tokens", "词元"],
  cost: ["Cost", "费用"],
  steering: ["Deliver queued steers all at once", "一次送达所有排队的引导"],
  followUp: ["Deliver queued follow-ups all at once", "一次送达所有排队的追问"],
  compaction: ["Compact by itself when the context is nearly full", "上下文将满时自动压缩"],
  retry: ["Retry after temporary errors", "出现临时错误时重试"],
  turnOn: ["Turn on", "开启"],
  turnOff: ["Turn off", "关闭"],
  on: ["on", "已开启"],
  off: ["off", "已关闭"],
  shared: ["pi saves these choices in its own settings.", "pi 会把这些选项保存到它自己的设置中。"],
});

/** pi does not tell whether it retries, so a checkbox could show the wrong thing. */
function Retry({ session }: { session: Session }) {
  const [chosen, setChosen] = useState<"on" | "off">();
  const choose = async (enabled: boolean) => {
    await session.ask({ type: "set_auto_retry", enabled });
    setChosen(enabled ? "on" : "off");
  };
  return (
    <div class="retry-choice">
      <span class="grow" aria-live="polite">
        {t("retry")} {chosen && <span class="tag">{t(chosen)}</span>}
      </span>
      <Button onClick={() => choose(true)}>{t("turnOn")}</Button>
      <Button onClick={() => choose(false)}>{t("turnOff")}</Button>
    </div>
  );
}

export function Details({ session }: { session: Session }) {
  const { row, settings, loadSettings } = detailsOf(session);
  const { error } = useLoad(loadSettings, []);
  const { file = "", cwd = "" } = session.target.value;
  const { steeringMode, followUpMode, autoCompactionEnabled } = settings.value;
  const mode = (type: string) => (all: boolean) => ({ type, mode: all ? "all" : "one-at-a-time" });
  const switches = [
    [t("steering"), steeringMode === "all", mode("set_steering_mode")],
    [t("followUp"), followUpMode === "all", mode("set_follow_up_mode")],
    [
      t("compaction"),
      autoCompactionEnabled,
      (enabled: boolean) => ({ type: "set_auto_compaction", enabled }),
    ],
  ] as const;
  return (
    <Dialog title={t("title")}>
      <div class="stack">
        <dl class="facts">
          <dt>{t("project")}</dt>
          <dd>{shortPath(cwd)}</dd>
          <dt>{t("file")}</dt>
          <dd>
            {shortPath(file)} <CopyButton text={file} />
          </dd>
          <dt>{t("messages")}</dt>
          <dd>{row.value?.messageCount ?? 0}</dd>
          <dt>{t("tokens")}</dt>
          <dd>{count(row.value?.tokens ?? 0)}</dd>
          <dt>{t("cost")}</dt>
          <dd>{cost(row.value?.cost ?? 0)}</dd>
        </dl>
        {switches.map(([label, on, command]) => (
          <Checkbox
            key={label}
            checked={on}
            onChange={() => session.ask(command(!on)).catch(report)}
          >
            {label}
          </Checkbox>
        ))}
        <Retry session={session} />
        <p class={error ? "danger" : "muted"}>{error ?? t("shared")}</p>
      </div>
    </Dialog>
  );
}
