// What pi has loaded, and loading it again.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Channel } from "./channel.ts";
import { liveSession } from "./internals.ts";

export function configuration(pi: ExtensionAPI, channel: Channel): void {
  channel.serve("reload", (_args, ctx) => ctx.reload());

  channel.serve("instructions", (_args, ctx) => {
    const active = pi.getActiveTools();
    const tools = pi.getAllTools().map(({ name, description, parameters, sourceInfo }) => {
      const source = sourceInfo.source === "builtin" ? "" : sourceInfo.path;
      return { name, description, parameters, source, active: active.includes(name) };
    });
    return { systemPrompt: ctx.getSystemPrompt(), tools };
  });

  channel.serve("subscriptions", (_args, ctx) => {
    const providers = liveSession(ctx)?.modelRuntime?.getProviders() ?? [];
    const named = providers.flatMap(({ id, auth }) => (auth.oauth ? [[id, auth.oauth.name]] : []));
    return Object.fromEntries(named);
  });

  channel.serve("key_of", async (provider: string, ctx) => {
    return (await ctx.modelRegistry.getApiKeyForProvider(provider)) ?? "";
  });
}
