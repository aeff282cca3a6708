/** The sessions that want the user, as all devices know them. */

import { computed, effect, signal } from "@preact/signals";
import { Bell, BellRing } from "lucide-preact";
import { get, post } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { href, navigate, sessionHref } from "../../lib/router.ts";
import type { Attention, AttentionChanged, AttentionList } from "../../protocol/generated.ts";
import { current } from "../../session/current.ts";
import { unread } from "../../session/lists.ts";
import { onNotice, refreshes, retryLater, siteParam } from "../../session/server.ts";
import { STANDINGS } from "../../session/standing.ts";
import { statusName } from "../../session/statusName.ts";
import type { Action } from "../../ui/action.tsx";
import { titlePrefix } from "../../ui/appearance.ts";
import { toast } from "../../ui/toast.tsx";
import { onSwipeLeft } from "./swipe.ts";

const t = texts({
  next: ["Next session that wants you", "下一个需要你的会话"],
  none: ["No other session wants you.", "没有其他会话需要你。"],
  others: ["{n} other {n|session wants|sessions want} you", "另有 {n} 个会话需要你查看"],
});

/** By session key. */
export const attentions = signal<ReadonlyMap<string, Attention>>(new Map());
const focused = signal(document.hasFocus());

const isOnScreen = ({ file, site }: Attention) => {
  const session = current.value;
  const target = session?.loaded.value && !session.copiedAt.value ? session.target.value : null;
  return target?.file === file && (target.site ?? site) === site;
};
const isWatched = (attention: Attention) => focused.value && isOnScreen(attention);

/** Most urgent first. A question counts until it is answered, even if it has been seen. */
const inTurn = computed(() =>
  [...attentions.value.values()]
    .filter(({ unread, reason }) => unread || reason === "waiting")
    .sort((a, b) => STANDINGS.indexOf(a.reason) - STANDINGS.indexOf(b.reason) || b.at - a.at),
);
const wanting = computed(() => inTurn.value.filter((attention) => !isWatched(attention)));

/** The one after the open session, so that a question can be left for later. */
function openNext(): boolean {
  const all = inTurn.value;
  const here = all.findIndex(({ file }) => file === current.value?.query.file);
  const next = all[(here + 1) % all.length];
  if (!next || next === all[here]) return false;
  navigate(sessionHref({ file: next.file, site: siteParam(next.site) }));
  return true;
}

export const nextAction = (): Action => ({
  label: t("next"),
  icon: BellRing,
  keys: "Mod+J",
  run: () => openNext() || toast({ text: t("none") }),
});

export const markSeen = ({ key, at }: Attention) => post("api/attention/seen", { key, at });

function apply(changes: AttentionChanged[], to: Iterable<[string, Attention]>) {
  const next = new Map(to);
  for (const { key, attention } of changes) {
    if (attention) next.set(key, attention);
    else next.delete(key);
  }
  attentions.value = next;
}

async function read() {
  // The answer may be older than the notices that arrive while it is on its way.
  const meanwhile: AttentionChanged[] = [];
  const stop = onNotice((notice) => notice.type === "attention_changed" && meanwhile.push(notice));
  const { sessions } = await get<AttentionList>("api/attention").finally(stop);
  apply(
    meanwhile,
    sessions.map((attention) => [attention.key, attention]),
  );
}

export function watchAttention() {
  onSwipeLeft(() => (current.value || location.hash === href("/agents")) && openNext());
  onNotice((notice) => notice.type === "attention_changed" && apply([notice], attentions.value));
  refreshes.subscribe(() => void read().catch(retryLater));
  for (const type of ["focus", "blur", "visibilitychange"]) {
    addEventListener(type, () => {
      focused.value = !document.hidden && document.hasFocus();
    });
  }
  effect(() => {
    for (const attention of attentions.value.values()) {
      if (attention.unread && isWatched(attention)) markSeen(attention).catch(retryLater);
    }
  });
  effect(() => {
    const [first] = wanting.value;
    unread.value = new Map(wanting.value.map((attention) => [attention.key, attention]));
    const here = wanting.value.find(isOnScreen);
    // The tab's title goes on to name the open session, so only its own news is put in words.
    const news = here ? ` ${statusName(here.reason)} ·` : "";
    titlePrefix.value = first ? `(${wanting.value.length})${news}` : "";
  });
}

/** In a session's header, where it is seen also while the sidebar is closed. */
export function AttentionLink() {
  const others = wanting.value.filter((attention) => !isOnScreen(attention));
  if (!others[0]) return null;
  const label = t("others", { n: others.length });
  return (
    <a
      class={`button quiet attention ${others[0].reason}`}
      href={href("/agents")}
      aria-label={label}
      title={label}
    >
      <Bell />
      {others.length}
    </a>
  );
}
