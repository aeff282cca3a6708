/** What the user has written and not sent. */

import { computed, effect, signal, untracked } from "@preact/signals";
import { createStore, del, get, set } from "idb-keyval";
import { randomId } from "../../lib/browser.ts";
import { STORE_PREFIX } from "../../lib/stored.ts";
import type { Image } from "../../protocol/generated.ts";
import { detailsOf } from "../../session/details.ts";
import { perSession } from "../../session/perSession.ts";
import type { Session, Target } from "../../session/session.ts";
import { report } from "../../ui/toast.tsx";
import { redirectArrivals } from "./arrivals.ts";
import type { Attachment } from "./attachments.ts";
import { draftKey, localDrafts, localText } from "./localDrafts.ts";
import { merged } from "./merged.ts";
import { sharedDrafts } from "./sharedDrafts.ts";

const stores = [localDrafts, sharedDrafts];
const attachmentStore = createStore(`${STORE_PREFIX}drafts`, "attachments");
const ATTACHMENTS_CHANGED = `${STORE_PREFIX}attachments`;
const announcer = new BroadcastChannel(ATTACHMENTS_CHANGED);

export class Draft {
  readonly text = signal("");
  readonly attachments = signal<Attachment[]>([]);
  /** The text whose sending waits for its files. */
  readonly held = signal<string | null>(null);
  /** Grows when the composer should take the focus. */
  readonly focus = signal(0);
  private readonly id = randomId();
  private place: Target | null = null;
  /** Else the text only mirrors what is stored, and may be what another device has just sent. */
  private typedHere = false;

  write(text: string) {
    this.text.value = text;
    this.typedHere = true;
    const { place } = this;
    if (place) for (const store of stores) store.save(place, text);
  }

  attach(attachments: Attachment[]) {
    this.attachments.value = attachments;
    if (!this.place) return;
    const key = draftKey(this.place);
    const stored = attachments.length
      ? set(key, attachments, attachmentStore)
      : del(key, attachmentStore);
    stored.then(() => announcer.postMessage({ key, by: this.id }), report);
  }

  /** Put a message back, ahead of whatever has been typed since. */
  restore(message: string, images: Image[] = []) {
    this.write([message, this.text.peek()].filter(Boolean).join("\n\n"));
    this.attach([...images.map((image) => ({ name: "", image })), ...this.attachments.peek()]);
    this.focus.value++;
  }

  /** Keep the draft under `place` until the returned function is called. What is typed joins it. */
  keepAt(place: Target) {
    const text = this.typedHere ? this.text.peek() : "";
    const attachments = this.attachments.peek();
    if (text) this.write("");
    this.attach([]);
    this.place = place;
    redirectArrivals(
      (other) =>
        other instanceof Draft && !!other.place && draftKey(other.place) === draftKey(place),
      this,
    );
    if (text) this.write(merged(localText(place), text));
    this.attachments.value = attachments;
    get<Attachment[]>(draftKey(place), attachmentStore).then((saved = []) => {
      if (this.place !== place) return;
      const held = this.attachments.peek();
      if (held.length) this.attach([...saved, ...held]);
      else this.attachments.value = saved;
    }, report);
    const show = (saved: string) => {
      if (saved !== this.text.peek()) this.typedHere = false;
      this.text.value = saved;
    };
    const stops = stores.map((store) => store.watch(place, show));
    stops.push(this.followOtherTabs(draftKey(place)));
    return () => {
      for (const stop of stops) stop();
    };
  }

  /** Take over what was written for another place, because the user meant it for this one. */
  takeFrom(other: Draft) {
    const attachments = other.attachments.peek();
    this.restore(other.text.peek());
    this.attach([...attachments, ...this.attachments.peek()]);
    redirectArrivals((draft) => draft === other, this);
    other.write("");
    other.attach([]);
  }

  private followOtherTabs(key: string) {
    const changes = new BroadcastChannel(ATTACHMENTS_CHANGED);
    changes.onmessage = async ({ data }) => {
      if (data.key !== key || data.by === this.id) return;
      const held = this.attachments.peek();
      const saved = await get<Attachment[]>(key, attachmentStore);
      if (this.attachments.peek() === held) this.attachments.value = saved ?? [];
    };
    return () => changes.close();
  }
}

export const draftOf = perSession(() => new Draft());

/** An unused chat's draft belongs to its project, so that any new chat there finds it. */
export function keepDraft(session: Session): () => void {
  let unused = session.openedUnused;
  const place = computed(() => {
    const { file, cwd, site } = session.target.value;
    unused &&= detailsOf(session).empty.value;
    if (!unused) return JSON.stringify({ file, site });
    return session.loaded.value && cwd ? JSON.stringify({ cwd, site }) : null;
  });
  return effect(() => {
    const now = place.value;
    return now ? untracked(() => draftOf(session).keepAt(JSON.parse(now))) : undefined;
  });
}
