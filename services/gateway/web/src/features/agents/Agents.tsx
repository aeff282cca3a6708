import "./agents.css";
import { Inbox } from "lucide-preact";
import { useNow } from "../../lib/clock.ts";
import { plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { newSessionHref } from "../../lib/router.ts";
import type { AgentList, SessionList } from "../../protocol/generated.ts";
import { activities, rows } from "../../session/lists.ts";
import { connected, refreshes, useNotices } from "../../session/server.ts";
import { Button } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { useGet } from "../../ui/loading.tsx";
import { Nothing, Page, Section } from "../../ui/Page.tsx";
import { attentions, markSeen } from "../attention/attention.tsx";
import { notifying, startNotifying, supported } from "../attention/notifications.ts";
import { GROUPS, type Item, overview } from "./overview.ts";
import { Row } from "./Row.tsx";

const t = texts({
  title: ["Inbox", "收件箱"],
  needs: ["Needs you", "需要你处理"],
  finished: ["Finished, not yet read", "已完成，未读"],
  busy: ["At work", "工作中"],
  resting: ["Idle", "空闲"],
  readAll: ["Mark all as read", "全部标为已读"],
  nothing: [
    "No agent is running, and nothing waits for you.",
    "没有代理在运行，也没有事情等你处理。",
  ],
  new: ["New chat", "新对话"],
  notify: [
    "Get a notification when a run ends or needs you, even with this page closed.",
    "运行结束或需要你时收到通知，即使页面已关闭。",
  ],
  turnOn: ["Turn on", "开启"],
});

const RECENT = { all: true, limit: 200 };
const STEP_EVERY_MS = 2000;
const AGENTS_EVERY_MS = 10_000;

export function AgentsPage() {
  const now = useNow(STEP_EVERY_MS);
  const isBusy = [...activities.value.values()].some(({ activity }) => activity === "working");
  const changes = useNotices("agent_changed");
  // Also with the clock: a step has no notice, and nor has an agent whose runner died.
  const tick = Math.floor(now / (isBusy && !document.hidden ? STEP_EVERY_MS : AGENTS_EVERY_MS));
  const { value, error } = useGet<AgentList>("api/agents", {}, [changes, tick]);
  // The sidebar has read only some projects. What changes from now on reaches its rows.
  const recent = useGet<SessionList>("api/sessions", RECENT, [refreshes.value]).value?.sessions;
  const titleOf = ({ key, attention, agent }: Item) => {
    const row = rows.value.get(key) ?? recent?.find((other) => other.key === key);
    return plain(row?.title || attention?.title || agent?.lastUserPrompt?.text || t("new"));
  };
  // The server lists an agent only once its pi has started.
  const unheard = (recent ?? []).filter(({ key }) => !activities.value.has(key));
  const known = [
    ...unheard.map((row) => ({ ...row, state: undefined, activity: row.state })),
    ...activities.value.values(),
  ];
  const starting = known.filter(({ activity }) => activity === "starting");
  const items = overview([...starting, ...(value?.agents ?? [])], attentions.value);
  return (
    <Page title={t("title")} error={connected.value ? error : undefined}>
      {value && !items.length && (
        <Nothing icon={Inbox}>
          {t("nothing")}
          <a class="button plain" href={newSessionHref()}>
            {t("new")}
          </a>
        </Nothing>
      )}
      {GROUPS.map((group) => {
        const own = items.filter((item) => item.group === group);
        const readAll = group === "finished" && (
          <Button
            kind="quiet"
            class="small"
            onClick={() =>
              Promise.all(own.map(({ attention }) => attention && markSeen(attention)))
            }
          >
            {t("readAll")}
          </Button>
        );
        return (
          own.length > 0 && (
            <Section key={group} title={t(group)} beside={readAll}>
              <ul class="card">
                {own.map((item) => (
                  <Row key={item.key} item={item} title={titleOf(item)} now={now} />
                ))}
              </ul>
            </Section>
          )
        );
      })}
      {value && supported && !notifying() && (
        <Callout actions={<Button onClick={startNotifying}>{t("turnOn")}</Button>}>
          {t("notify")}
        </Callout>
      )}
    </Page>
  );
}
