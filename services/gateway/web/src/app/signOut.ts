/**
 * The end of a sign-in. Signing out and being revoked erase all that this browser has of pibus. If
 * it ends in any other way, nobody was asked, so what is unsent waits for the next sign-in.
 */

import { signal } from "@preact/signals";
import { dropNotifications } from "../features/attention/notifications.ts";
import { draftsOnlyHere, forgetSavedDrafts } from "../features/composer/sharedDrafts.ts";
import { post, revoked, signedOut } from "../lib/http.ts";
import { texts } from "../lib/i18n.ts";
import { eraseStorage, STORE_PREFIX } from "../lib/stored.ts";
import { dropCopies } from "../session/copies.ts";
import { outbox } from "../session/outbox.ts";
import { config } from "../session/server.ts";
import { askFirst } from "../ui/Dialog.tsx";

const t = texts({
  title: ["Sign out and erase what is unsent?", "退出登录并清除未发送的内容？"],
  unsent: [
    "{n} unsent {n|message or draft is|messages or drafts are} only in this browser, and signing out erases what it holds.",
    "有 {n} 条未发送的消息或草稿只保存在此浏览器中，退出登录会将其清除。",
  ],
  confirm: ["Erase and sign out", "清除并退出"],
});

type Stage = "staying" | "leaving" | "left";

const otherTabs = new BroadcastChannel(`${STORE_PREFIX}sign-out`);
let stage: Stage = "staying";
let request: Promise<unknown> = Promise.resolve();

/** The page is about to load again, which rids it of all that it has shown. */
export const reloading = signal(false);

function enter(next: Stage) {
  stage = next;
  if (next === "left") signedOut.value = true;
}

function announce(next: Stage) {
  otherTabs.postMessage(next);
  enter(next);
}

/** The other tabs are told first: the server closes their sockets before it answers. */
async function leave() {
  announce("leaving");
  request = post("api/sign-out").then(
    () => announce("left"),
    (error) => {
      announce("staying");
      throw error;
    },
  );
  await request;
}

export async function signOut() {
  const n = outbox.value.length + (await draftsOnlyHere());
  if (!n) return leave();
  askFirst({
    title: t("title"),
    text: t("unsent", { n }),
    label: t("confirm"),
    danger: true,
    run: leave,
  });
}

async function cleanUp() {
  reloading.value = stage !== "staying" || revoked.peek() || config.peek() !== null;
  await Promise.allSettled([request, dropNotifications(), dropCopies()]);
  if (stage === "staying" && !revoked.peek()) {
    forgetSavedDrafts();
    if (reloading.value) location.reload();
  } else {
    history.replaceState(null, "", location.pathname);
    // Signing out takes the cookie away, or the next visit would be told of the revocation again.
    const erased = eraseStorage().then(() => revoked.peek() && post("api/sign-out"));
    await erased.finally(() => location.reload());
  }
}

export function watchSignOut() {
  otherTabs.onmessage = ({ data }) => enter(data);
  signedOut.subscribe((isOut) => isOut && void cleanUp());
}
