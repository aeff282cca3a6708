/** System notifications: from this page while it is open, and by Web Push after it is closed. */

import { computed, effect, untracked } from "@preact/signals";
import { Bell } from "lucide-preact";
import { pause } from "../../lib/browser.ts";
import { address, get, reasonOf, send } from "../../lib/http.ts";
import { language, texts } from "../../lib/i18n.ts";
import { stored } from "../../lib/stored.ts";
import type { Attention, Preferences, PushKey, Subscribed } from "../../protocol/generated.ts";
import { config, onNotice, retryLater } from "../../session/server.ts";
import type { Action } from "../../ui/action.tsx";
import { report, toast } from "../../ui/toast.tsx";
import { attentions } from "./attention.tsx";

const t = texts({
  label: ["Notifications", "通知"],
  insecure: [
    "Browsers show notifications only for an https address or localhost. The tab's title still tells you.",
    "浏览器只为 https 地址或 localhost 显示通知。标签页标题仍会提醒你。",
  ],
  unsupported: [
    "This browser has no notifications here. On an iPhone, add pibus to the Home Screen first.",
    "此浏览器在这里不支持通知。在 iPhone 上，请先把 pibus 添加到主屏幕。",
  ],
  denied: [
    "Notifications are blocked. Allow them in the browser's settings for this site.",
    "通知已被阻止。请在浏览器的网站设置中允许通知。",
  ],
  on: ["Notifications are on, also while the page is closed.", "通知已开启，页面关闭时也会收到。"],
  refused: [
    "The last notification did not reach this browser: its push service answered with status {status}.",
    "上一条通知未能送达此浏览器：推送服务返回了状态码 {status}。",
  ],
  unreachable: [
    "The last notification did not reach this browser: pibus could not reach its push service.",
    "上一条通知未能送达此浏览器：pibus 无法连接到推送服务。",
  ],
  noPush: [
    "Notifications are on while a page is open. Web Push is not available: {reason}",
    "页面打开时会收到通知。Web Push 不可用：{reason}",
  ],
});

/** Another tab or device that shows the session has marked it as read by then. */
const SEEN_WITHIN_MS = 1000;

export const supported = "serviceWorker" in navigator && "Notification" in window;
const wanted = stored("notifications", false);
export const notifying = () => wanted.value && supported && Notification.permission === "granted";

async function worker() {
  await navigator.serviceWorker.register("sw.js");
  return navigator.serviceWorker.ready;
}

async function subscribe() {
  const { pushManager } = await worker();
  const { key } = await get<PushKey>("api/push");
  const bytes = atob(key.replaceAll("-", "+").replaceAll("_", "/"));
  const earlier = await pushManager.getSubscription();
  const earlierKey = new Uint8Array(earlier?.options.applicationServerKey ?? []);
  // A server that has lost its store has a new key.
  if (earlier && String.fromCharCode(...earlierKey) !== bytes) await earlier.unsubscribe();
  const applicationServerKey = Uint8Array.from(bytes, (byte) => byte.charCodeAt(0));
  const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey });
  const { failure } = await send<Subscribed>("PUT", "api/push", {
    ...subscription.toJSON(),
    language: language.value,
    host: location.hostname,
  });
  if (failure) {
    const { status } = failure;
    toast({ text: status ? t("refused", { status }) : t("unreachable"), error: true });
  }
}

export async function startNotifying() {
  if (!supported) throw new Error(t(isSecureContext ? "unsupported" : "insecure"));
  if ((await Notification.requestPermission()) !== "granted") throw new Error(t("denied"));
  wanted.value = true;
  const text = await subscribe().then(
    () => t("on"),
    (error) => t("noPush", { reason: reasonOf(error) }),
  );
  toast({ text });
}

/** When the sign-in has ended. If they are still wanted, the next one subscribes again. */
export async function dropNotifications() {
  const registration = supported ? await navigator.serviceWorker.getRegistration() : undefined;
  if (registration?.scope !== new URL(".", location.href).href) return;
  for (const shown of await registration.getNotifications()) shown.close();
  await registration.unregister(); // which ends its push subscription
}

async function stopNotifying() {
  if (!wanted.value) return;
  wanted.value = false;
  const subscription = await (await worker()).pushManager?.getSubscription();
  if (!subscription) return;
  await subscription.unsubscribe();
  await send("DELETE", address("api/push", { endpoint: subscription.endpoint }));
}

export const notificationsAction = (): Action => ({
  label: t("label"),
  icon: Bell,
  checked: notifying(),
  run: notifying() ? stopNotifying : startNotifying,
});

const isUnread = ({ key, at }: Attention) => {
  const now = attentions.value.get(key);
  return now?.unread && now.at === at;
};

async function show(news: Attention) {
  await pause(SEEN_WITHIN_MS);
  if (!isUnread(news)) return;
  const { privateNotices } = await get<Preferences>("api/preferences");
  const attention = privateNotices ? { ...news, title: "", file: "", cwd: "", text: "" } : news;
  const { active } = await navigator.serviceWorker.ready;
  if (isUnread(news)) active?.postMessage({ attention, language: language.value });
}

/** Also what was handled while this page was closed. */
async function withdrawHandled() {
  for (const shown of await (await navigator.serviceWorker.ready).getNotifications()) {
    if (shown.data && !isUnread(shown.data)) shown.close();
  }
}

export function watchNotifications() {
  if (!supported) return;
  onNotice((notice) => {
    if (notice.type === "attention_changed" && notice.attention?.unread && notifying()) {
      show(notice.attention).catch(retryLater);
    }
  });
  const unknown = attentions.peek();
  attentions.subscribe((now) => now !== unknown && notifying() && withdrawHandled().catch(report));
  const isSignedIn = computed(() => config.value !== null);
  // Renewed at each visit and for each language. A failure was reported when they were turned on.
  effect(() => {
    if (language.value && isSignedIn.value && untracked(notifying)) subscribe().catch(console.warn);
  });
}
