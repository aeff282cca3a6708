/** What the user has written and not sent. */

import { computed, effect, signal, untracked } from "@preact/signals";
import { randomId } from "../../lib/browser.ts";
import { texts } from "../../lib/i18n.ts";
import { STORE_PREFIX } from "../../lib/stored.ts";
import { detailsOf } from "../../session/details.ts";
import { type Attachment, joined, type Message, textOnly } from "../../session/message.ts";
import { perSession } from "../../session/perSession.ts";
import type { Session, Target } from "../../session/session.ts";
import { report, toast } from "../../ui/toast.tsx";
import { redirectArrivals } from "./arrivals.ts";
import { type Edit, loadExtras, saveAttachments, saveEdit } from "./draftExtras.ts";
import { draftKey, localDrafts, localText } from "./localDrafts.ts";
import { merged } from "./merged.ts";
import { sharedDrafts } from "./sharedDrafts.ts";

const t = texts({
  alone: [
    "A command cannot share the composer. Send or clear what is in it first.",
    "命令不能与其他文字共用输入框。请先发送或清空其中的内容。",
  ],
  editing: [
    "An earlier message is being edited. Send it or cancel first.",
    "正在编辑一条较早的消息。请先发送或取消。",
  ],
  back: ["Put it in the composer", "放回输入框"],
});

const stores = [localDrafts, sharedDrafts];
const ATTACHMENTS_CHANGED = `${STORE_PREFIX}attachments`;
const announcer = new BroadcastChannel(ATTACHMENTS_CHANGED);

export class Draft {
  readonly text = signal("");
  readonly attachments = signal<Attachment[]>([]);
  readonly edit = signal<Edit | null>(null);
  /** The text whose sending waits for its files. */
  readonly held = signal<string | null>(null);
  /** Enter was pressed, and the text stays until it is known that it can go. */
  readonly leaving = signal(false);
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
    if (this.place) this.announce(this.place, saveAttachments(this.place, attachments));
  }

  get message(): Message {
    return { text: this.text.peek(), attachments: this.attachments.peek() };
  }

  /** The text goes last, so that it is not shared with other devices without the rest. */
  replace({ text, attachments }: Message, edit: Edit | null = null) {
    if (this.place && edit !== this.edit.peek()) {
      this.announce(this.place, saveEdit(this.place, edit));
    }
    this.edit.value = edit;
    this.attach(attachments);
    this.write(text);
  }

  /** Put a message back, ahead of whatever has been typed since. If it cannot be, say why. */
  restore(message: Message): string | undefined {
    if (this.edit.peek()) return t("editing");
    const both = joined(message, this.message);
    if (!both) return t("alone");
    this.replace(both);
    this.focus.value++;
    return undefined;
  }

  /** The same, for a message that has no other place to wait. */
  restoreOrOffer(message: Message) {
    const refusal = this.restore(message);
    const run = async () => this.restoreOrOffer(message);
    if (refusal) toast({ text: refusal, action: { label: t("back"), run } });
  }

  /** Write an earlier prompt anew. What the composer holds is set aside meanwhile. */
  beginEdit(message: Message, entryId: string, summarize: boolean) {
    const other = this.edit.peek();
    if (other && other.original !== this.text.peek()) throw new Error(t("editing"));
    const setAside = other?.setAside ?? this.message;
    this.replace(message, { entryId, summarize, original: message.text, setAside });
    this.focus.value++;
  }

  /** After sending, or to cancel an edit. */
  clear() {
    this.replace(this.edit.peek()?.setAside ?? textOnly(""));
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
    loadExtras(place).then(({ attachments: saved, edit }) => {
      if (this.place !== place) return;
      this.edit.value ??= edit;
      const held = this.attachments.peek();
      if (held.length) this.attach([...saved, ...held]);
      else this.attachments.value = saved;
    }, report);
    const show = (saved: string) => {
      if (saved !== this.text.peek()) this.typedHere = false;
      this.text.value = saved;
    };
    const stops = stores.map((store) => store.watch(place, show));
    stops.push(this.followOtherTabs(place));
    return () => {
      for (const stop of stops) stop();
    };
  }

  /** Take over what was written for another place, because the user meant it for this one. */
  takeFrom(other: Draft) {
    const { message } = other;
    const edit = other.edit.peek();
    if (edit) this.restoreOrOffer(edit.setAside);
    this.restoreOrOffer(message);
    redirectArrivals((draft) => draft === other, this);
    other.replace(textOnly(""));
  }

  private announce(place: Target, saved: Promise<void>) {
    saved.then(() => announcer.postMessage({ key: draftKey(place), by: this.id }), report);
  }

  private followOtherTabs(place: Target) {
    const changes = new BroadcastChannel(ATTACHMENTS_CHANGED);
    changes.onmessage = async ({ data }) => {
      if (data.key !== draftKey(place) || data.by === this.id) return;
      const held = this.attachments.peek();
      const { attachments, edit } = await loadExtras(place);
      if (this.attachments.peek() !== held) return;
      this.attachments.value = attachments;
      this.edit.value = edit;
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
