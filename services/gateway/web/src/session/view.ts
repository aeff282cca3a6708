/** Which stretch of a session is on screen, and what in it the user has opened. */

import { batch, computed, signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Entry } from "../protocol/pi.ts";
import { detailsOf } from "./details.ts";
import { perSession } from "./perSession.ts";
import type { Page, Session } from "./session.ts";

/** A place to show: an entry and words in it, or an end of the conversation. */
type Place = { id: string; words?: string } | "top" | "bottom";

export class View {
  readonly session: Session;
  /** A stretch that is not joined to the live end, after a jump far back or to another branch. */
  readonly away = signal<Page | null>(null);
  /** Grows when the entries are replaced, and not added to. */
  readonly generation = signal(0);
  /** Where the transcript has yet to scroll. */
  readonly wanted = signal<Place | null>(null);
  /** The row that a search last led to, and the words that it found there. */
  readonly hit = signal<{ key: string; words: string } | null>(null);
  /** Rows come and go as they scroll, so what is open is kept here, by row key. */
  readonly opened = signal<ReadonlyMap<string, boolean>>(new Map());
  /**
   * The last prompt before the one that the user sent from here, which is then put at the top.
   * Queued messages get no such place: they would push away an answer that nobody has read.
   */
  readonly sentAfter = signal<{ promptId?: string } | null>(null);
  readonly entries = computed<readonly Entry[]>(
    () => this.away.value?.entries ?? detailsOf(this.session).entries.value,
  );
  /** The last entry of the branch on screen, if that is not the one that pi would continue. */
  readonly otherLeaf = computed(() =>
    this.away.value?.active === false ? this.away.value.leafId : undefined,
  );
  readonly hasBefore = computed(() => this.away.value?.hasBefore ?? this.session.hasBefore.value);

  private reading = false;
  private jumps = 0;

  constructor(session: Session) {
    this.session = session;
  }

  setOpen(key: string, open: boolean) {
    this.opened.value = new Map(this.opened.peek()).set(key, open);
  }

  async show(place: Place) {
    const jump = ++this.jumps;
    const live = detailsOf(this.session).entries.peek();
    let away = this.away.peek();
    if (place === "bottom") away = null;
    else if (place === "top") {
      if (this.hasBefore.peek()) away = await this.firstPage();
    } else if (live.some(({ id }) => id === place.id)) away = null;
    else if (!away?.entries.some(({ id }) => id === place.id)) {
      away = await this.session.page({ around: place.id });
    }
    if (jump !== this.jumps) return;
    batch(() => {
      if (away !== this.away.value) this.generation.value++;
      this.setAway(away);
      this.wanted.value = place;
    });
  }

  /** Read the page next to what is on screen, if there is one. */
  async extend(side: "before" | "after") {
    const away = this.away.peek();
    const entries = this.entries.peek();
    if (this.reading || !(side === "before" ? this.hasBefore.peek() : away?.hasAfter)) return;
    this.reading = true;
    try {
      const edge = entries.at(side === "before" ? 0 : -1);
      const page = await this.session.page({ [side]: edge?.id, leaf: this.leaf() });
      if (away !== this.away.value) return;
      if (!away) this.session.prepend(page.entries, edge, page.hasBefore);
      else if (side === "before") {
        this.setAway({
          ...away,
          entries: [...page.entries, ...entries],
          hasBefore: page.hasBefore,
        });
      } else {
        this.setAway({ ...away, entries: [...entries, ...page.entries], hasAfter: page.hasAfter });
      }
    } finally {
      this.reading = false;
    }
  }

  private leaf() {
    return this.away.peek()?.leafId ?? this.entries.peek().at(-1)?.id;
  }

  private async firstPage() {
    const { turns } = await this.session.outline(this.leaf());
    return this.session.page({ around: turns[0]?.id ?? this.leaf(), leaf: this.leaf() });
  }

  /** A stretch of the active branch that reaches the live end becomes part of it. */
  private setAway(away: Page | null) {
    const [first] = detailsOf(this.session).entries.peek();
    const meets = away?.active ? away.entries.findIndex(({ id }) => id === first?.id) : -1;
    batch(() => {
      if (away && meets >= 0) {
        this.session.prepend(away.entries.slice(0, meets), first, away.hasBefore);
      }
      this.away.value = meets >= 0 ? null : away;
    });
  }
}

export const viewOf = perSession((session) => new View(session));

export const ViewContext = createContext<View>(null as never);
export const useView = () => useContext(ViewContext);

/** Whether a part of a row is open, and a function that flips it. */
export function useOpen(key: string, atFirst = false) {
  const view = useView();
  const open = view.opened.value.get(key) ?? atFirst;
  return [open, () => view.setOpen(key, !open)] as const;
}
