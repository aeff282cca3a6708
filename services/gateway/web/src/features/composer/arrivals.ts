/** Files on their way into a draft. They outlast the session's stay on screen. */

import { signal } from "@preact/signals";
import type { Attachment } from "../../session/message.ts";
import { report } from "../../ui/toast.tsx";
import { readAttachment } from "./attachments.ts";

interface Draft {
  attachments: { value: Attachment[] };
  attach(attachments: Attachment[]): void;
}

class Arrival {
  readonly name: string;
  /** Whether the file was attached. */
  readonly taken: Promise<boolean>;
  draft: Draft;
  private readonly cancelled = new AbortController();

  constructor(draft: Draft, file: File) {
    this.name = file.name;
    this.draft = draft;
    this.taken = this.take(file).finally(() => this.leave());
  }

  cancel() {
    this.cancelled.abort();
    this.leave();
  }

  /** After those before it, so that files keep their order and each sees the size of the others. */
  private async take(file: File) {
    const { signal } = this.cancelled;
    await Promise.all(arrivingIn(this.draft).map(({ taken }) => taken));
    try {
      const added = await readAttachment(file, this.draft.attachments.value, signal);
      signal.throwIfAborted();
      this.draft.attach([...this.draft.attachments.value, added]);
      return true;
    } catch (error) {
      if (!signal.aborted) report(error);
      return false;
    }
  }

  private leave() {
    arrivals.value = arrivals.value.filter((other) => other !== this);
  }
}

const arrivals = signal<Arrival[]>([]);

export const arrivingIn = (draft: Draft) => arrivals.value.filter((each) => each.draft === draft);

export function attachFiles(draft: Draft, files: Iterable<File>) {
  for (const file of files) arrivals.value = [...arrivals.value, new Arrival(draft, file)];
}

export function redirectArrivals(from: (draft: Draft) => boolean, to: Draft) {
  for (const arrival of arrivals.peek()) if (from(arrival.draft)) arrival.draft = to;
  arrivals.value = [...arrivals.peek()];
}

/** False if, meanwhile, a file failed, was added or went to another draft. */
export async function allArrive(draft: Draft) {
  const awaited = arrivingIn(draft);
  const taken = await Promise.all(awaited.map(({ taken }) => taken));
  const areHere = awaited.every((each) => each.draft === draft);
  return areHere && !taken.includes(false) && !arrivingIn(draft).length;
}
