/**
 * Empties the outbox, in order, whenever a session is connected.
 *
 * A message stays in the outbox until its response, because pi can still refuse one that the server
 * has stored. The next one does not wait that long: the response to an extension's command comes
 * only when the command has ended.
 */

import { effect, signal, untracked } from "@preact/signals";
import { pause } from "../lib/browser.ts";
import { Refusal } from "../lib/http.ts";
import { report } from "../ui/toast.tsx";
import { bind, forget, keep, markTried, type Outgoing, outbox } from "./outbox.ts";
import { Session } from "./session.ts";

const RETRY_MS = 1000;

/** How far this tab is with each message that it is sending. */
const progress = signal<ReadonlyMap<string, "sent" | "stored">>(new Map());

function advance(key: string, to?: "sent" | "stored") {
  const others = [...progress.peek()].filter(([other]) => other !== key);
  progress.value = new Map(to ? [...others, [key, to]] : others);
}

/** A new session adopts what was written for its project while there was no connection. */
function outboxOf(session: Session): Outgoing[] {
  const { file, site } = session.target.value;
  return outbox.value.filter(
    (item) =>
      item.site === site && (item.file ? item.file === file : item.cwd === session.startedIn),
  );
}

/** The messages of `session` that the server does not have. */
export const unsent = (session: Session) =>
  outboxOf(session).filter(({ key }) => progress.value.get(key) !== "stored");

async function deliver(session: Session, item: Outgoing) {
  const { key, message, images, duringRun, behavior: streamingBehavior } = item;
  const prompt = { message, images, streamingBehavior, duringRun };
  const inInbox = () => session.state.peek().inbox.has(key);
  if (inInbox()) advance(key, "stored");
  const stop = session.listen((record) => {
    if (!("messageId" in record) || record.messageId !== key) return;
    session.draw();
    advance(key, "stored");
  });
  if (!item.tried) markTried(key).catch(report);
  try {
    await session.ask({ type: "prompt", ...prompt, idempotencyKey: key });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.code === "unavailable") {
      session.problem.value = error;
      return pause(RETRY_MS);
    }
    session.draw();
    if (!inInbox()) return keep({ ...item, refusal: { code: error.code, message: error.message } });
  } finally {
    stop();
  }
  session.draw();
  session.problem.value = null;
  await forget(key);
}

/** Deliver for `session` until the returned function is called. */
export const deliverFor = (session: Session) =>
  effect(() => {
    const item = unsent(session).find(({ refusal }) => !refusal);
    const { file } = session.target.value;
    if (session.connection.value !== "live" || !item || !file) return;
    if (progress.value.has(item.key)) return;
    untracked(() => {
      advance(item.key, "sent");
      const work = item.file ? deliver(session, item) : bind(item.key, file);
      work.then(() => advance(item.key), report);
    });
  });

/** Deliver what was written in sessions that are no longer on screen. */
export function deliverInBackground(shown: () => Session | null) {
  const couriers = new Map<string, { session: Session; stop(): void }>();
  effect(() => {
    const onScreen = shown();
    const taken = onScreen ? outboxOf(onScreen) : [];
    const left = outbox.value.filter((item) => !item.refusal && !taken.includes(item));
    for (const [id, { session, stop }] of couriers) {
      if (outboxOf(session).some((item) => left.includes(item))) continue;
      stop();
      session.close();
      couriers.delete(id);
    }
    for (const item of left) {
      const { key, file, cwd, site } = item;
      if ([...couriers.values()].some(({ session }) => outboxOf(session).includes(item))) continue;
      const session = untracked(() => new Session({ file, cwd, site }));
      couriers.set(key, { session, stop: deliverFor(session) });
    }
  });
}
