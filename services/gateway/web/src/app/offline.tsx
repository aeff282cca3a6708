/** The lists with no connection, and what the page says about its connection. */

import { batch, effect, signal } from "@preact/signals";
import { CloudOff, LockOpen, X } from "lucide-preact";
import { attentions } from "../features/attention/attention.tsx";
import { dateTime } from "../lib/format.ts";
import { gathered } from "../lib/gathered.ts";
import { texts } from "../lib/i18n.ts";
import { stored } from "../lib/stored.ts";
import { keepCopy, standIn } from "../session/copies.ts";
import { current } from "../session/current.ts";
import { projects, putRows, rows } from "../session/lists.ts";
import { config, connected, onNotice, sites } from "../session/server.ts";
import { dropSessionCopies } from "../session/sessionCopy.ts";
import { IconButton } from "../ui/Button.tsx";

const t = texts({
  copy: [
    "Not current: this is from {time}. Messages are sent when pibus can be reached.",
    "内容不是最新的，保存于 {time}。连接到 pibus 后消息会自动发送。",
  ],
  exposed: [
    "This connection is not encrypted. Whoever can watch the network can read your sessions, take over your sign-in and run commands as you. Notifications and opening offline need https.",
    "此连接未加密。能监听网络的人可以读取你的会话、盗用你的登录并以你的身份运行命令。通知和离线打开需要 https。",
  ],
  dismiss: ["Dismiss the warning", "关闭警告"],
});

const ROWS_KEPT = 500;

/** When the lists on screen were copied, while they are a copy. */
const listsCopiedAt = signal<number | null>(null);
const warned = stored("plainHttp", false);

export const exposure = () => (isSecureContext ? null : t("exposed"));

const lists = () => ({
  config: config.value,
  sites: sites.value,
  projects: projects.value,
  rows: [...rows.value.values()].slice(-ROWS_KEPT),
  attentions: attentions.value,
});

/** Before `watchLists`, which forgets a deleted session's row. */
export function watchCopies() {
  onNotice((notice) => notice.type === "sessions_changed" && dropSessionCopies(notice.removed));
  const keep = gathered(() => {
    if (connected.value && projects.value) void keepCopy("lists", lists());
  });
  effect(() => {
    if (connected.value && lists().projects) keep();
  });
  standIn<ReturnType<typeof lists>>("lists", ({ at, value }) => {
    if (connected.value || projects.value) return;
    batch(() => {
      config.value = value.config;
      sites.value = value.sites;
      projects.value = value.projects;
      attentions.value = value.attentions;
      putRows(value.rows);
      listsCopiedAt.value = at;
    });
    const stop = connected.subscribe((is) => {
      if (!is) return;
      stop();
      putRows([], (row) => value.rows.includes(row));
      listsCopiedAt.value = null;
    });
  });
}

export function ConnectionNotes() {
  const at = current.value?.copiedAt.value ?? listsCopiedAt.value;
  const dismiss = () => {
    warned.value = true;
  };
  return (
    <>
      {at !== null && (
        <p class="strip" role="note">
          <CloudOff />
          {t("copy", { time: dateTime(at) })}
        </p>
      )}
      {exposure() && !warned.value && (
        <p class="strip" role="note">
          <LockOpen />
          <span class="grow">{exposure()}</span>
          <IconButton class="small" icon={X} label={t("dismiss")} onClick={dismiss} />
        </p>
      )}
    </>
  );
}
