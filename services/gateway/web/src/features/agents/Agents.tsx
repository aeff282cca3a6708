import "./agents.css";
import { Activity, Check, Square } from "lucide-preact";
import { useNow } from "../../lib/clock.ts";
import { age, plain } from "../../lib/format.ts";
import { get, post } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { newSessionHref } from "../../lib/router.ts";
import type { AgentList, SessionList } from "../../protocol/generated.ts";
import { activities, projectName, rows } from "../../session/lists.ts";
import { refreshes, siteName, useNotices } from "../../session/server.ts";
import { statusName } from "../../session/statusName.ts";
import { Button, IconButton } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { useLoad } from "../../ui/loading.tsx";
import { Nothing, Page, Section } from "../../ui/Page.tsx";
import { attentions, markSeen } from "../attention/attention.tsx";
import { notifying, startNotifying, supported } from "../attention/notifications.ts";
import { rowHref } from "../sidebar/rowActions.ts";
import { GROUPS, type Item, overview } from "./overview.ts";

const t = texts({
  title: ["Agents", "代理"],
  needs: ["Needs you", "需要你处理"],
  finished: ["Finished, not yet read", "已完成，未读"],
  busy: ["At work", "工作中"],
  resting: ["Idle", "空闲"],
  stop: ["Stop", "停止"],
  stopOne: ["Stop {title}", "停止 {title}"],
  read: ["Mark {title} as read", "将 {title} 标为已读"],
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

const RECENT_SESSIONS = 200;

const stop = ({ file, site }: Item) => post("api/agents/stop", { file, site });

function Row({ item, title, now }: { item: Item; title: string; now: number }) {
  const { state, agent, attention } = item;
  const where = [siteName(item.site), projectName(item)].filter(Boolean).join(": ");
  const prompt = plain(agent?.lastUserPrompt?.text ?? "");
  return (
    <li class="agent">
      <span class={`dot ${state}`} />
      <div class="grow">
        <a class="card-title" href={rowHref(item)}>
          <span class="clip">{title}</span>
        </a>
        <div class="card-note clip">
          <span class={`agent-state ${state}`}>{statusName(state)}</span>
          {` · ${where} · ${age(item.at, now)}`}
          {prompt && !prompt.startsWith(title.slice(0, 40)) && ` · ${prompt}`}
        </div>
      </div>
      {attention?.unread && state !== "waiting" && (
        <IconButton icon={Check} label={t("read", { title })} onClick={() => markSeen(attention)} />
      )}
      {agent && (
        <Button icon={Square} aria-label={t("stopOne", { title })} onClick={() => stop(item)}>
          {t("stop")}
        </Button>
      )}
    </li>
  );
}

export function AgentsPage() {
  const now = useNow(10_000);
  const changes = useNotices("agent_changed");
  // Also with the clock: an agent whose runner died goes without a notice.
  const { value, error } = useLoad(
    (signal) => get<AgentList>("api/agents", {}, signal),
    [changes, Math.floor(now / 10_000)],
  );
  // The sidebar has read only some projects. What changes from now on reaches its rows.
  const recent = useLoad(
    (signal) => get<SessionList>("api/sessions", { all: true, limit: RECENT_SESSIONS }, signal),
    [refreshes.value],
  ).value?.sessions;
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
    <Page title={t("title")} error={error}>
      {value && !items.length && (
        <Nothing icon={Activity}>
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
