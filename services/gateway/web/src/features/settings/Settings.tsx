import "./settings.css";
import { useState } from "preact/hooks";
import { dateTime, plain } from "../../lib/format.ts";
import { get, post, send } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { Channel, ChannelList, Preferences } from "../../protocol/generated.ts";
import { onlineSites, refreshes, siteName, useNotices } from "../../session/server.ts";
import { perform } from "../../ui/action.tsx";
import { Button } from "../../ui/Button.tsx";
import { useGet, useLoad } from "../../ui/loading.tsx";
import { Page, Section } from "../../ui/Page.tsx";
import { report, toast } from "../../ui/toast.tsx";
import { notificationsAction } from "../attention/notifications.ts";
import { Devices } from "./Devices.tsx";

const t = texts({
  title: ["Devices and notices", "设备与通知"],
  notices: ["Notices", "通知"],
  here: ["Notify this browser", "在此浏览器中通知"],
  hereHelp: [
    "When a run ends or needs you, also while the page is closed.",
    "运行结束或需要你时通知，页面关闭时也会收到。",
  ],
  privateNotices: ["Keep content out of notices", "通知中不显示内容"],
  privateNoticesHelp: [
    "They say only that something finished, failed or waits. For every device and channel.",
    "只提示已完成、失败或等待回应。对所有设备和渠道生效。",
  ],
  channels: ["Channels", "通知渠道"],
  more: [
    "For ntfy, Telegram, Slack and others, start pibus with their Apprise addresses in PIBUS_NOTIFY_URLS. They need no https.",
    "如需 ntfy、Telegram、Slack 等，请在启动 pibus 时把它们的 Apprise 地址写入 PIBUS_NOTIFY_URLS。无需 https。",
  ],
  push: ["Web Push", "网页推送"],
  apprise: ["Apprise", "Apprise"],
  test: ["Send a test", "发送测试"],
  sent: ["The test was sent.", "测试通知已发送。"],
  failed: ["Failed {time}: {reason}", "{time} 发送失败：{reason}"],
  sessions: ["Sessions", "会话"],
  autoName: ["Name new sessions automatically", "自动为新会话命名"],
  autoNameHelp: [
    "After its first answer, a session's model is asked for a name. That short request counts toward its cost.",
    "首次回答后，由会话的模型生成名称。这次简短请求会计入会话费用。",
  ],
});

interface ChoiceProps {
  name: "here" | keyof Preferences;
  checked: boolean;
  toggle(): unknown;
}

const Choice = ({ name, checked, toggle }: ChoiceProps) => (
  <li>
    <label class="choice">
      <span class="grow">
        <span class="card-title">{t(name)}</span>
        <span class="card-note">{t(`${name}Help`)}</span>
      </span>
      <input
        type="checkbox"
        checked={checked}
        onClick={(event) => {
          event.preventDefault(); // it shows what is in force
          toggle();
        }}
      />
    </label>
  </li>
);

/** Every site pushes to the same browsers, and has Apprise addresses of its own. */
async function readChannels(signal: AbortSignal) {
  const lists = onlineSites().map(async ({ id: site }, index) => {
    const { channels } = await get<ChannelList>("api/channels", { site }, signal);
    return channels.flatMap((each) => (index && each.kind === "push" ? [] : [{ ...each, site }]));
  });
  return (await Promise.all(lists)).flat();
}

export function SettingsPage() {
  const [changes, setChanges] = useState(0);
  const changed = () => setChanges((n) => n + 1);
  const news = useNotices("preferences_changed");
  const { value: chosen, error } = useGet<Preferences>("api/preferences", {}, [news]);
  const channels = useLoad(readChannels, [changes, refreshes.value, onlineSites().length]);
  const here = notificationsAction();
  const shared = (name: keyof Preferences) =>
    chosen && (
      <Choice
        name={name}
        checked={chosen[name]}
        toggle={() => send("PATCH", "api/preferences", { [name]: !chosen[name] }).catch(report)}
      />
    );
  const test = async (id: string, site: string) => {
    const { failure } = await post<Channel>("api/channels/test", { id, site }).finally(changed);
    if (!failure) toast({ text: t("sent") });
  };
  return (
    <Page title={t("title")} error={error ?? channels.error}>
      <Devices />
      <Section title={t("notices")}>
        <ul class="card">
          <Choice name="here" checked={!!here.checked} toggle={() => perform(here).then(changed)} />
          {shared("privateNotices")}
        </ul>
      </Section>
      <Section title={t("channels")}>
        <ul class="card">
          {channels.value?.map(({ id, site, kind, name, failure }) => (
            <li key={id}>
              <div class="grow">
                <div class="card-title">
                  <span class="clip">{plain(name)}</span>
                  <span class="tag">{t(kind)}</span>
                  {kind === "apprise" && siteName(site) && (
                    <span class="tag">{siteName(site)}</span>
                  )}
                </div>
                {failure && (
                  <div class="card-note failure" role="alert">
                    {t("failed", { time: dateTime(failure.at), reason: plain(failure.reason) })}
                  </div>
                )}
              </div>
              <Button onClick={() => test(id, site)}>{t("test")}</Button>
            </li>
          ))}
          <li class="card-note">{t("more")}</li>
        </ul>
      </Section>
      <Section title={t("sessions")}>
        <ul class="card">{shared("autoName")}</ul>
      </Section>
    </Page>
  );
}
