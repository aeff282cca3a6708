/** One open session: reads history, follows the log from its cursor, and sends commands. */

import { batch, signal } from "@preact/signals";
import { pause, randomId } from "../lib/browser.ts";
import { serverNow } from "../lib/clock.ts";
import { get, isRefusal, type Query, Refusal, reasonOf, refusalOf } from "../lib/http.ts";
import { Link } from "../lib/link.ts";
import type { BackfillStart, BranchOutline, HistoryHead } from "../protocol/generated.ts";
import type { Entry, WireRecord } from "../protocol/pi.ts";
import { type Command, Commands } from "./commands.ts";
import type { Copy } from "./copies.ts";
import { isBusy } from "./facts.ts";
import { reduce } from "./reducer.ts";
import { stateOf } from "./state.ts";

/** A saved session has a `file`; a new one starts in `cwd`. */
export interface Target {
  file?: string;
  cwd?: string;
  site?: string;
}

export type Page = HistoryHead & { entries: Entry[] };
export type SessionCopy = Pick<Page, "entries" | "hasBefore"> & Target;
type Connection = "connecting" | "live" | "reconnecting" | "refused";

const PAGE_ENTRIES = 200;
/** Records are applied as they come, and drawn at most this often. */
const DRAW_EVERY_MS = 32;
/** Other records than words come in bursts. Drawing each would keep a phone from the first word. */
const GATHER_MS = 80;
const REREAD_MS = 1000;
/** These move the asking socket to another session. */
const MOVES = ["fork", "clone", "fork_to_folder"];

export class Session {
  readonly target;
  /** The project that was asked for, if this began as a new session. Empty is the default one. */
  readonly startedIn: string | null;
  /** Its address is that of a new chat, which keeps its `cwd` until something is said. */
  readonly openedUnused: boolean;
  readonly state = signal(stateOf([]));
  /** What came with the newest page of history. Null until pi has written the file. */
  readonly head = signal<HistoryHead | null>(null);
  /** False until there is something to draw. */
  readonly loaded = signal(false);
  /** When the entries were copied, while they are a copy that stands in for the server's. */
  readonly copiedAt = signal<number | null>(null);
  /** The branch has entries before `state.entries`. */
  readonly hasBefore = signal(false);
  readonly connection = signal<Connection>("connecting");
  /** The socket is open, and the server has stopped answering on it. */
  readonly stalled = signal(false);
  /** Why the connection is not live or a message is not getting through, if that is known. */
  readonly problem = signal<Refusal | null>(null);
  /** The last command was refused because the project's folder is gone. */
  readonly folderMissing = signal(false);
  /** When the model was last heard from. */
  heardAt = 0;

  private readonly firstEntries: number;
  private readonly listeners = new Set<(record: WireRecord) => void>();
  private latest = this.state.value;
  private cursor: string | null = null;
  private link: Link<WireRecord> | null = null;
  private replaying = true;
  private closed = false;
  private readAt = 0;
  private drawnAt = 0;
  private nextDraw: { at: number; timer: ReturnType<typeof setTimeout> } | null = null;
  private readonly commands = new Commands(
    (command) => !this.replaying && this.link !== null && this.link.send(command),
  );

  /** One that is not drawn needs no more than one entry, for its cursor. */
  constructor(target: Target, firstEntries = PAGE_ENTRIES) {
    this.firstEntries = firstEntries;
    this.target = signal(target);
    this.startedIn = target.file ? null : (target.cwd ?? "");
    this.openedUnused = !target.file || Boolean(target.cwd);
    if (target.file) this.read();
    else this.begin(null);
  }

  /** Hear the records that arrive live, and not in a replay, until the result is called. */
  listen(listener: (record: WireRecord) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** The parameters that name this session to an HTTP route. */
  get query() {
    const { file, site } = this.target.value;
    return { file, site };
  }

  /** The same for its project. */
  get project() {
    const { cwd, site } = this.target.value;
    return { cwd: cwd ?? this.startedIn ?? "", site };
  }

  /** Send a command and get its response's data. It takes effect once, even across a reconnect. */
  ask<T = void>(command: Command): Promise<T> {
    if (command.type.startsWith("get_")) return this.commands.ask<T>(command);
    const answer = this.commands.ask<T>({ idempotencyKey: randomId(), ...command });
    const note = (outcome: unknown) => {
      this.folderMissing.value = isRefusal(outcome, "folder_missing");
    };
    answer.then(note, note);
    return answer;
  }

  /** Send a command that has no response. False if there is no connection. */
  tell(command: Command): boolean {
    return this.link?.send(command) ?? false;
  }

  page(query: Query): Promise<Page> {
    return get<Page>("api/session", { ...this.query, limit: PAGE_ENTRIES, light: true, ...query });
  }

  outline(leaf?: string): Promise<BranchOutline> {
    return get<BranchOutline>("api/session/outline", { ...this.query, leaf });
  }

  /** Put `earlier` before `next`, the first entry at hand, unless history was read again meanwhile. */
  prepend(earlier: readonly Entry[], next: Entry | undefined, hasBefore: boolean) {
    const { entries } = this.latest;
    if (next !== entries[0]) return;
    this.latest = { ...this.latest, entries: [...earlier, ...entries] };
    batch(() => {
      this.hasBefore.value = hasBefore;
      this.state.value = { ...this.state.value, entries: this.latest.entries };
      this.draw();
    });
  }

  /** Until history has been read. */
  showCopy({ at, value: { entries, hasBefore, cwd } }: Copy<SessionCopy>) {
    if (this.loaded.value || this.link || this.connection.value === "refused") return;
    this.latest = stateOf(entries);
    batch(() => {
      this.target.value = { ...this.target.value, cwd };
      this.state.value = this.latest;
      this.hasBefore.value = hasBefore;
      this.copiedAt.value = at;
      this.loaded.value = true;
    });
  }

  /** Try again, if it was refused. */
  reopen() {
    if (this.connection.peek() !== "refused") return;
    this.connection.value = "reconnecting";
    void this.read();
  }

  /** The socket stays until the commands under way have their responses. */
  close() {
    this.closed = true;
    if (!this.commands.waiting || this.replaying) this.link?.close();
  }

  private async read(leaf?: string | null): Promise<void> {
    this.link?.close();
    this.link = null;
    this.replaying = true;
    this.commands.disconnected();
    // If the log and the file keep disagreeing, this must not become a busy loop.
    const wait = this.readAt + REREAD_MS - Date.now();
    if (wait > 0) await pause(wait);
    if (this.closed) return;
    this.readAt = Date.now();
    try {
      this.begin(await this.page({ leaf, limit: this.firstEntries }));
    } catch (error) {
      // pi writes a new session's file only with its first message; the socket knows more.
      if (isRefusal(error, "not_found")) return leaf ? this.read() : this.begin(null);
      const refusal =
        error instanceof Refusal ? error : new Refusal("unavailable", reasonOf(error));
      const final = refusal.code !== "unavailable";
      this.problem.value = refusal;
      this.connection.value = final ? "refused" : "reconnecting";
      if (!final) this.read(leaf);
    }
  }

  private begin(page: Page | null) {
    if (this.closed) return;
    const entries = page?.entries ?? [];
    this.latest = stateOf(entries);
    this.cursor = page?.cursor ?? null;
    batch(() => {
      this.head.value = page;
      this.copiedAt.value = null;
      this.hasBefore.value = page?.hasBefore ?? false;
      if (page) this.target.value = { ...this.target.value, file: page.file, cwd: page.cwd };
      // On a second reading, what is in progress stays on screen until the replay confirms it.
      this.state.value = { ...this.state.value, entries };
      if (page || !this.target.value.file) this.loaded.value = true;
    });
    this.link = new Link<WireRecord>({
      path: "ws",
      query: () => {
        const { file, cwd, site } = this.target.peek();
        return { session: file, cwd: file ? null : cwd, site, after: this.cursor, frames: "lines" };
      },
      onRecord: (record) => this.receive(record),
      isAwaited: () => isBusy(this.latest) || this.commands.waiting,
      onStall: (stalled) => {
        this.stalled.value = stalled;
      },
      onClose: (final) => {
        this.replaying = true;
        this.commands.disconnected();
        this.connection.value = final ? "refused" : "reconnecting";
        if (final) this.state.value = this.latest; // no replay will confirm what was in progress
        if (this.closed) this.link?.close();
      },
    });
  }

  private receive(record: WireRecord): void {
    switch (record.type) {
      case "pong":
        return;
      case "error":
        this.problem.value = refusalOf(record);
        return;
      case "response":
        this.commands.answer(record);
        if (this.closed) this.close();
        // What follows is another session's backfill. This object stays with its own.
        else if (record.success && MOVES.includes(record.command)) void this.read();
        return;
      case "backfill_start":
        this.replayStarts(record);
        return;
    }
    this.latest = reduce(this.latest, record);
    this.cursor = record.cursor ?? this.cursor;
    if (record.type === "message_update") this.heardAt = serverNow();
    if (this.latest.diverged) void this.read();
    else if (record.type === "backfill_end") this.replayEnds();
    else if (!this.replaying) {
      for (const listener of this.listeners) listener(record);
      this.drawSoon(record.type === "message_update" ? 0 : GATHER_MS);
    }
  }

  private drawSoon(delay: number) {
    const now = performance.now();
    const at = Math.max(this.drawnAt + DRAW_EVERY_MS, now + delay);
    if (this.nextDraw && this.nextDraw.at <= at) return;
    clearTimeout(this.nextDraw?.timer);
    this.nextDraw = { at, timer: setTimeout(() => this.draw(), at - now) };
  }

  private replayStarts({ reset, leafId, file, cwd }: BackfillStart) {
    this.replaying = true;
    this.target.value = { ...this.target.value, file, cwd };
    this.latest = { ...this.latest, outage: null };
    if (reset) this.read(leafId);
  }

  private replayEnds() {
    this.replaying = false;
    this.link?.healthy();
    batch(() => {
      this.draw();
      this.loaded.value = true;
      this.problem.value = null;
      this.connection.value = "live";
    });
    this.commands.flush();
  }

  /** Draw now what has arrived, so that a caller's next change appears together with it. */
  draw() {
    clearTimeout(this.nextDraw?.timer);
    this.nextDraw = null;
    this.drawnAt = performance.now();
    if (!this.replaying) this.state.value = this.latest;
  }
}
