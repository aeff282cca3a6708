/** All the drafts that this browser keeps, for when its sign-in ends. */

import { createStore, keys } from "idb-keyval";
import { STORE_PREFIX } from "../../lib/stored.ts";
import type { Target } from "../../session/session.ts";
import { draftKey, localText } from "./localDrafts.ts";

const standings = (): { key: string; place: Target; unsaved: boolean }[] =>
  Object.keys(localStorage)
    .filter((key) => key.startsWith(`${STORE_PREFIX}sync:`))
    .map((key) => ({ key, ...JSON.parse(localStorage[key]) }));

/** How many have a text or attachments that the server does not. */
export async function draftsOnlyHere(): Promise<number> {
  const texts = standings().filter(({ place, unsaved }) => unsaved && localText(place));
  const extras = await keys<string>(createStore(`${STORE_PREFIX}drafts`, "attachments"));
  return new Set([...texts.map(({ place }) => draftKey(place)), ...extras]).size;
}

/** They come back from the server with the next sign-in. */
export function forgetSavedDrafts() {
  for (const { key, place } of standings().filter(({ unsaved }) => !unsaved)) {
    localStorage.removeItem(draftKey(place));
    localStorage.removeItem(key);
  }
}
