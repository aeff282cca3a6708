// Calls come in as an extension command and everything goes out as a status line. Neither touches
// the session, and the runner keeps both from users.
import type {
  ExtensionAPI,
  ExtensionCommandContext,
  ExtensionContext,
} from "@earendil-works/pi-coding-agent";

const NAME = "pibus-bridge";

type Operation = (args: never, ctx: ExtensionCommandContext) => unknown;

export interface Channel {
  serve(name: string, operation: Operation): void;
  /** `ctx` throws once pi has moved to another session, so never use one from before that. */
  report(ctx: ExtensionContext, event: string, data: unknown): void;
}

export function openChannel(pi: ExtensionAPI): Channel {
  const operations = new Map<string, Operation>();
  const report: Channel["report"] = (ctx, event, data) => {
    ctx.ui.setStatus(NAME, JSON.stringify({ event, data }));
  };

  pi.registerCommand(NAME, {
    description: "Used by pibus",
    async handler(text, ctx) {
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
    },
  });
  return { serve: (name, operation) => void operations.set(name, operation), report };
}
