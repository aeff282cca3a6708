// What a session is doing right now, as the records of RPC mode. A runner that comes to a pi at work
// is given those that still hold, and goes on from there.
import type { AgentSession, AgentSessionEvent } from "@earendil-works/pi-coding-agent";

export type Rec = { type: string; [field: string]: unknown };
type Update = { type: string; contentIndex: number; delta?: string };

export interface Question {
  request: Rec & { id?: string; method: string; title: string };
  /** Send it to the runner once more. */
  repeat(): void;
}

const LATEST: Record<string, string> = {
  agent_start: "run",
  turn_start: "run turn",
  auto_retry_start: "run retry",
  auto_retry_end: "run retry",
  compaction_start: "compaction",
  queue_update: "queue",
};

export class Live {
  readonly questions = new Set<Question>();
  /** Whether a run has begun and its first message has not come yet. */
  beginning = true;
  private held = new Map<string, Rec>();

  /** `send` gets every record from now on. */
  observe(session: AgentSession, send: (record: Rec) => void): void {
    this.held.clear();
    session.subscribe((event) => {
      const record = asRecord(event);
      this.follow(record);
      send(record);
    });
  }

  hold(key: string, record: Rec): void {
    this.held.set(key, record);
  }

  get records(): Rec[] {
    return [...this.held.values()];
  }

  private follow(record: Rec): void {
    const { type } = record;
    const message = record.message as { role?: string; toolCallId?: string } | undefined;
    if (type === "message_update") {
      const update = record.assistantMessageEvent as Update;
      const key = `run answer ${update.contentIndex} ${update.type}`;
      const earlier = this.held.get(key)?.assistantMessageEvent as Update | undefined;
      const joined = earlier && { ...update, delta: `${earlier.delta}${update.delta}` };
      this.hold(key, joined ? { ...record, assistantMessageEvent: joined } : record);
    } else if (type === "message_start" && message?.role === "assistant") {
      this.drop("run answer");
      this.hold("run answer", { type, message: { ...message, content: [] } });
    } else if (type === "message_end") {
      this.beginning &&= message?.role === "system";
      if (message?.role === "assistant") this.drop("run answer");
      if (message?.role === "toolResult") this.drop(`run tool ${message.toolCallId} `);
    } else if (type.startsWith("tool_execution_")) {
      this.hold(`run tool ${record.toolCallId} ${type}`, record);
    } else if (type === "agent_settled") {
      this.drop("run");
      this.beginning = true;
    } else if (type === "compaction_end") {
      this.drop("compaction");
    } else if (LATEST[type]) {
      this.hold(LATEST[type], record);
    }
  }

  private drop(prefix: string): void {
    for (const key of this.held.keys()) if (key.startsWith(prefix)) this.held.delete(key);
  }
}

/** RPC mode leaves the whole message out of an update. */
function asRecord(event: AgentSessionEvent): Rec {
  if (event.type !== "message_update" || !("partial" in event.assistantMessageEvent)) return event;
  const { partial, ...update } = event.assistantMessageEvent;
  const block = update.type === "toolcall_start" && partial.content[update.contentIndex];
  const call = block && block.type === "toolCall" && { id: block.id, toolName: block.name };
  return { type: event.type, usage: partial.usage, assistantMessageEvent: { ...update, ...call } };
}

// pi loads the bridge anew for each session and at each reload, and this has to outlast that.
const shared = globalThis as { pibusLive?: Live };
shared.pibusLive ??= new Live();
export const live = shared.pibusLive;
