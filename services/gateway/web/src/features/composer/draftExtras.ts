/** What a draft has beside its text. It is kept in this browser alone. */

import { createStore, del, getMany, keys, set } from "idb-keyval";
import { STORE_PREFIX } from "../../lib/stored.ts";
import type { Attachment, Message } from "../../session/message.ts";
import type { Target } from "../../session/session.ts";
import { draftKey } from "./localDrafts.ts";

/** The draft is to take the place of an earlier prompt, on a new branch. */
export interface Edit {
  entryId: string;
  /** With a summary of the branch that is left. */
  summarize: boolean;
  original: string;
  /** What the composer held before, and holds again afterwards. */
  setAside: Message;
}

const store = createStore(`${STORE_PREFIX}drafts`, "attachments");
const editKey = (place: Target) => `edit:${draftKey(place)}`;

export async function loadExtras(place: Target) {
  const [attachments = [], edit = null] = await getMany([draftKey(place), editKey(place)], store);
  return { attachments, edit } as { attachments: Attachment[]; edit: Edit | null };
}

/** The `draftKey` of each draft that has any. */
export const draftsWithExtras = async () =>
  (await keys<string>(store)).map((key) => key.replace(/^edit:/, ""));

export const saveAttachments = (place: Target, attachments: Attachment[]) =>
  attachments.length ? set(draftKey(place), attachments, store) : del(draftKey(place), store);

export const saveEdit = (place: Target, edit: Edit | null) =>
  edit ? set(editKey(place), edit, store) : del(editKey(place), store);
