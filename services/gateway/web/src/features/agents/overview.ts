/** Running agents and unread sessions as one list, those that need the user first. */

import type { AgentInfo, Attention } from "../../protocol/generated.ts";
import { standingOf } from "../../session/standing.ts";

export const GROUPS = ["needs", "finished", "busy", "resting"] as const;

/** In the order in which they are listed. */
const GROUP_OF = {
  waiting: "needs",
  failed: "needs",
  interrupted: "needs",
  done: "finished",
  working: "busy",
  compacting: "busy",
  starting: "busy",
  background: "busy",
  idle: "resting",
} as const;

type State = keyof typeof GROUP_OF;

export interface Item extends Pick<Attention, "key" | "site" | "file" | "cwd" | "at"> {
  state: State;
  group: (typeof GROUPS)[number];
  agent?: Agent;
  attention?: Attention;
}

/** A session whose pi is still starting has no more than this. */
type Agent = Pick<AgentInfo, "key" | "site" | "file" | "cwd" | "activity"> & Partial<AgentInfo>;

/** A question is shown as soon as it is heard of, and also with no connection. */
const lastKnown = (attention?: Attention) =>
  attention?.reason === "waiting" ? "waiting" : undefined;

export function overview(agents: Agent[], attentions: ReadonlyMap<string, Attention>): Item[] {
  const running = new Map(agents.map((agent) => [agent.key, agent]));
  const sessions = new Map<string, Agent | Attention>([...attentions, ...running]);
  const items = [...sessions.values()].flatMap(({ key, site, file, cwd }): Item[] => {
    const [agent, attention] = [running.get(key), attentions.get(key)];
    const state =
      standingOf(agent ? agent.activity : lastKnown(attention), attention) ?? (agent && "idle");
    // Not the latest activity, or the rows of working agents would keep changing places.
    const at = attention?.at ?? agent?.lastUserPrompt?.at ?? agent?.startedAt ?? 0;
    return state
      ? [{ key, site, file, cwd, at, state, group: GROUP_OF[state], agent, attention }]
      : [];
  });
  const rank = ({ state }: Item) => Object.keys(GROUP_OF).indexOf(state);
  return items.sort((a, b) => rank(a) - rank(b) || b.at - a.at);
}
