// Calls from the runner, and reports to it. To the runner a call is an extension command and a report
// is a status line. Neither touches the session, and users see neither.
import type { ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { uiRequest } from "./dialogs.ts";
import { live } from "./live.ts";

export const NAME = "pibus-bridge";
/** Reports of which the latest holds. A runner that comes later gets them too. */
const STATES = ["state", "approval", "compaction_hello", "frame", "background"];

type Operation = (args: never, ctx: ExtensionCommandContext) => unknown;

export interface Wire {
  attached(): boolean;
  send(ctx: Pick<ExtensionContext, "ui">, text: string, event: string): void;
  listen(handler: (text: string, ctx: ExtensionCommandContext) => Promise<void>): void;
}

export interface Channel {
  /** Whether a runner is there. It may be frozen all the same, so every wait for it is bounded. */
  attached(): boolean;
  serve(name: string, operation: Operation): void;
  /** `ctx` throws once pi has moved to another session, so never use one from before that. */
  report(ctx: Pick<ExtensionContext, "ui">, event: string, data: unknown): void;
}

export const statusRecord = (statusText: string) =>
  uiRequest("setStatus", { statusKey: NAME, statusText });
export const reportRecord = (event: string, data: unknown) =>
  statusRecord(JSON.stringify({ event, data }));

export function openChannel(wire: Wire): Channel {
  const operations = new Map<string, Operation>();
  const report: Channel["report"] = (ctx, event, data) => {
    const text = JSON.stringify({ event, data });
    const key = `report ${event} ${(data as { name?: string } | null)?.name}`;
    if (STATES.includes(event)) live.hold(key, statusRecord(text));
    wire.send(ctx, text, event);
  };

  wire.listen(async (text, ctx) => {
    const call = JSON.parse(text) as { id: string; name: string; args: never };
    // pi reports success even when a handler throws, so the reply carries the error.
    try {
      const operation = operations.get(call.name);
      if (!operation) throw new Error(`The bridge has no operation ${call.name}.`);
      report(ctx, "reply", { id: call.id, result: await operation(call.args, ctx) });
    } catch (error) {
      const message = error instanceof Error ? error.message : String(error);
      report(ctx, "reply", { id: call.id, error: message });
    }
  });
  const serve: Channel["serve"] = (name, operation) => void operations.set(name, operation);
  return { attached: wire.attached, serve, report };
}
