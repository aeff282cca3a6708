import { type Content, messageOf, textOf } from "../protocol/pi.ts";
import { unsent } from "./delivery.ts";
import { isBusy, isPrompt, opensRun } from "./facts.ts";
import type { Session } from "./session.ts";

/**
 * Messages that will be the next prompt, and so are drawn as one already. Those that wait, for a
 * connection or for a run, stand in the queue above the composer.
 */
export function underway(session: Session): { key: string; content: Content }[] {
  const state = session.state.value;
  if (session.connection.value !== "live") return [];
  const prompt = state.entries.findLast(isPrompt);
  const said = prompt && messageOf(prompt);
  const stored = [...state.inbox].flatMap(([key, item]) => {
    const landed =
      said?.role === "user" &&
      prompt &&
      Date.parse(prompt.timestamp) >= item.at &&
      textOf(said.content) === item.message;
    return item.state === "accepted" && !landed ? [{ ...item, key }] : [];
  });
  const local = unsent(session).filter((item) => !item.refusal && !state.inbox.has(item.key));
  // During a run only its own first prompt qualifies, which pi has not reported yet.
  const opening = !isBusy(state) || (stored[0] && opensRun(state, stored[0]));
  return (opening ? [...stored, ...local] : []).slice(0, 1).map(({ key, message, images }) => ({
    key,
    content: [{ type: "text", text: message }, ...images],
  }));
}
