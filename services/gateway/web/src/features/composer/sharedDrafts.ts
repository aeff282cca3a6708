/** Keeps this browser's drafts in step with the server's, and so with other devices. */

import { randomId } from "../../lib/browser.ts";
import { get, isRefusal, send } from "../../lib/http.ts";
import { STORE_PREFIX, stored } from "../../lib/stored.ts";
import type { SharedDraft } from "../../protocol/generated.ts";
import { onNotice, refreshes, retryLater } from "../../session/server.ts";
import type { Target } from "../../session/session.ts";
import { draftsWithExtras, loadExtras } from "./draftExtras.ts";
import { type DraftStore, draftKey, localDrafts, localText } from "./localDrafts.ts";
import { merged } from "./merged.ts";

const SAVE_AFTER_MS = 400;
/** The server's limit. A longer draft stays in this browser. */
const MAX_CHARACTERS = 80_000;

const STANDINGS = `${STORE_PREFIX}sync:`;

interface Standing {
  /** The `at` of the server's draft that the local one continues. */
  base: number;
  baseText?: string;
  unsaved: boolean;
}

const device = stored("device", "");
device.value ||= randomId();

const keyOf = ({ site = "", file, cwd }: Target) => `${STANDINGS}${site}:${file ?? cwd}`;
const watchers = new Map<string, (text: string) => void>();
const timers = new Map<string, ReturnType<typeof setTimeout>>();
let turn = Promise.resolve();

const standingOf = (place: Target): Standing =>
  JSON.parse(localStorage.getItem(keyOf(place)) ?? "null") ?? {
    base: 0,
    unsaved: false,
  };

const standings = (): (Standing & { place: Target })[] =>
  Object.keys(localStorage)
    .filter((key) => key.startsWith(STANDINGS))
    .map((key) => JSON.parse(localStorage[key]))
    .filter(({ place }) => place);

const continuing = ({ at, text }: SharedDraft) => ({ base: at, baseText: text });

function note(place: Target, standing: Standing) {
  if (standing.unsaved || localText(place)) {
    localStorage.setItem(keyOf(place), JSON.stringify({ ...standing, place }));
  } else localStorage.removeItem(keyOf(place));
}

function adopt(place: Target, text: string, standing: Standing) {
  if (text !== localText(place)) {
    localDrafts.save(place, text);
    watchers.get(keyOf(place))?.(text);
  }
  note(place, standing);
}

/** Not if there is more to the draft: another device would get the text alone, and could send it. */
async function mayShare(place: Target, text: string) {
  const { attachments, edit } = await loadExtras(place);
  return text.length <= MAX_CHARACTERS && !edit && !(text && attachments.length);
}

async function exchange(place: Target): Promise<void> {
  const { base, unsaved } = standingOf(place);
  const text = localText(place);
  if (!unsaved) {
    const shared = await get<SharedDraft>("api/draft", { ...place });
    if (shared.at && !standingOf(place).unsaved && text === localText(place)) {
      adopt(place, shared.text, { ...continuing(shared), unsaved: false });
    }
  } else if (await mayShare(place, text)) {
    const update = { ...place, text, base, device: device.value };
    const shared = await send<SharedDraft>("PUT", "api/draft", update);
    const now = localText(place);
    if (shared.device === device.value)
      note(place, { ...continuing(shared), unsaved: now !== text });
    else {
      const both = merged(shared.text, now, standingOf(place).baseText);
      adopt(place, both, { ...continuing(shared), unsaved: both !== shared.text });
      await exchange(place);
    }
  }
}

/** One exchange at a time, so that no answer overtakes another. */
function sync(place: Target, failed = retryLater) {
  clearTimeout(timers.get(keyOf(place)));
  timers.delete(keyOf(place));
  turn = turn.then(() => exchange(place)).catch(failed);
}

/** Also for sessions that are no longer open: one that was left offline may have been sent. */
export function saveDraftsOnReconnect() {
  refreshes.subscribe(() => {
    for (const { place, unsaved } of standings()) {
      if (unsaved && !watchers.has(keyOf(place))) sync(place, unlessGone);
    }
  });
}

/** How many drafts have a text or attachments that the server does not. */
export async function draftsOnlyHere(): Promise<number> {
  const texts = standings().filter(({ place, unsaved }) => unsaved && localText(place));
  return new Set([...texts.map(({ place }) => draftKey(place)), ...(await draftsWithExtras())])
    .size;
}

/** They come back from the server with the next sign-in. */
export function forgetSavedDrafts() {
  for (const { place } of standings().filter(({ unsaved }) => !unsaved)) {
    localDrafts.save(place, "");
    localStorage.removeItem(keyOf(place));
  }
}

function unlessGone(error: unknown) {
  if (!isRefusal(error, "not_found", "forbidden")) retryLater(error);
}

export const sharedDrafts: DraftStore = {
  watch(place, show) {
    watchers.set(keyOf(place), show);
    const stops = [
      refreshes.subscribe(() => sync(place)),
      onNotice((notice) => {
        const isOurs = notice.type === "draft_changed" && notice.path === (place.file ?? place.cwd);
        if (isOurs && notice.device !== device.value) sync(place);
      }),
    ];
    return () => {
      if (watchers.get(keyOf(place)) === show) watchers.delete(keyOf(place));
      for (const stop of stops) stop();
    };
  },
  save(place, text) {
    const key = keyOf(place);
    note(place, { ...standingOf(place), unsaved: true });
    if (!text) sync(place);
    else if (!timers.has(key)) timers.set(key, setTimeout(sync, SAVE_AFTER_MS, place));
  },
};
