// What the page's composer needs from inside pi.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Channel } from "./channel.ts";
import { expandTemplate, liveSession } from "./internals.ts";

/** A command's name, its arguments, and the files attached to it. */
const WITH_FILES = /^\/(\S+)(.*?)(\n\n<file name="[^"\n]*">\n.*\n<\/file>)$/s;

export function composing(pi: ExtensionAPI, channel: Channel): void {
  channel.serve("enabled_models", (_args, ctx) =>
    (ctx.scopedModels ?? []).map(({ model }) => `${model.provider}/${model.id}`),
  );

  // pi would split the files into the template's arguments. They follow the expanded text instead.
  pi.on("input", async ({ text, images }, ctx) => {
    const [, name, words, files] = WITH_FILES.exec(text) ?? [];
    const isTemplate = (known: { name: string; source: string }) =>
      known.name === name && known.source === "prompt";
    if (!files || !pi.getCommands().some(isTemplate)) return undefined;
    const expanded = await expandTemplate(liveSession(ctx), `/${name}${words}`);
    if (expanded === undefined) {
      ctx.ui.notify(`This pi cannot add files to /${name}, so it was sent as typed.`, "warning");
    }
    // After a space, pi takes it for plain text.
    return { action: "transform", text: (expanded ?? ` /${name}${words}`) + files, images };
  });
}
