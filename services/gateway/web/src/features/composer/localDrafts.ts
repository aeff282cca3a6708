/** Drafts' texts in this browser, where its tabs share them. */

import { STORE_PREFIX } from "../../lib/stored.ts";
import type { Target } from "../../session/session.ts";
import { report } from "../../ui/toast.tsx";

/** Keeps a draft's text. `place` has a `file` or, for a chat in which nothing is said yet, a `cwd`. */
export interface DraftStore {
  /** Call `show` with the stored text, and again if another device changes it. Returns a stop. */
  watch(place: Target, show: (text: string) => void): () => void;
  /** Called at each keystroke. An empty text removes the draft. */
  save(place: Target, text: string): void;
}

export const draftKey = ({ site = "", file, cwd }: Target) =>
  `${STORE_PREFIX}draft:${site}:${file ?? cwd}`;

export const localText = (place: Target) => localStorage.getItem(draftKey(place)) ?? "";

export const localDrafts: DraftStore = {
  watch(place, show) {
    show(localText(place));
    const onStorage = ({ key, newValue }: StorageEvent) =>
      key === draftKey(place) && show(newValue ?? "");
    addEventListener("storage", onStorage);
    return () => removeEventListener("storage", onStorage);
  },
  save(place, text) {
    try {
      if (text) localStorage.setItem(draftKey(place), text);
      else localStorage.removeItem(draftKey(place));
    } catch (error) {
      report(error); // The browser's few megabytes are full. The text can still be sent.
    }
  },
};
