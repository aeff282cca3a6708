/** Empties the outbox: in order, one message at a time, whenever a session is connected. */

import { effect, untracked } from "@preact/signals";
import { Refusal } from "../lib/http.ts";
import { report } from "../ui/toast.tsx";
import { bind, forget, keep, type Outgoing, outbox } from "./outbox.ts";
import { Session, type Target } from "./session.ts";

const RETRY_MS = 1000;

/** Keys being sent by this tab, so that two views of one session do not both wait on one. */
const sending = new Set<string>();

function belongsTo(item: Outgoing, target: Target): boolean {
  return (item.site ?? "") === (target.site ?? "") && item.file === target.file;
}

/** What `session` has yet to deliver. A new session adopts what was written for its project. */
export function unsent(session: Session): Outgoing[] {
  return outbox.value.filter((item) =>
    item.file ? belongsTo(item, session.target.value) : item.cwd === session.startedIn,
  );
}

/**
 * Settles once the server has the message. Its response can come much later than that: for an
 * extension's command, only when the command has ended.
 */
function hand(session: Session, { key, message, images, behavior }: Outgoing): Promise<unknown> {
  const command = { type: "prompt", message, images, streamingBehavior: behavior };
  let stop = () => {};
  const stored = new Promise<void>((resolve) => {
    stop = session.listen(
      (record) => "messageId" in record && record.messageId === key && resolve(),
    );
    if (session.state.peek().inbox.has(key)) resolve();
  });
  return Promise.race([stored, session.ask({ ...command, idempotencyKey: key })]).finally(stop);
}

async function deliver(session: Session, item: Outgoing, file: string) {
  if (!item.file) return bind(item.key, file);
  try {
    await hand(session, item);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.code === "unavailable") {
      session.problem.value = error;
      return new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    session.draw();
    // A message that the server stored before pi refused it is shown from the inbox.
    if (!session.state.peek().inbox.has(item.key)) {
      return keep({ ...item, refusal: { code: error.code, message: error.message } });
    }
  }
  session.draw();
  session.problem.value = null;
  await forget(item.key);
}

/** Deliver for `session` until the returned function is called. */
export function deliverFor(session: Session): () => void {
  let stopped = false;
  const next = () => {
    const item = unsent(session).find((candidate) => !candidate.refusal);
    const { file } = session.target.value;
    if (session.connection.value !== "live" || stopped || !item || !file) return;
    if (sending.has(item.key)) return;
    sending.add(item.key);
    untracked(() => deliver(session, item, file)).then(() => {
      sending.delete(item.key);
      next();
    }, report);
  };
  const dispose = effect(next);
  return () => {
    stopped = true;
    dispose();
  };
}

/** Deliver what was written in sessions that are no longer on screen. */
export function deliverInBackground(shown: () => Session | null) {
  const couriers = new Map<string, { session: Session; stop(): void }>();
  effect(() => {
    const onScreen = shown();
    const taken = onScreen ? unsent(onScreen) : [];
    const left = outbox.value.filter((item) => !item.refusal && !taken.includes(item));
    for (const [id, { session, stop }] of couriers) {
      if (unsent(session).some((item) => left.includes(item))) continue;
      stop();
      session.close();
      couriers.delete(id);
    }
    for (const item of left) {
      const { key, file, cwd, site } = item;
      if ([...couriers.values()].some(({ session }) => unsent(session).includes(item))) continue;
      const session = untracked(() => new Session({ file, cwd, site }));
      couriers.set(key, { session, stop: deliverFor(session) });
    }
  });
}
