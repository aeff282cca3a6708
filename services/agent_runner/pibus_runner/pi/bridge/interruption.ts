// Saving what only the log has of work that was cut off.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Channel } from "./channel.ts";
import { liveSession } from "./internals.ts";
import { INTERRUPTED, isInterruption, messageOf, textOf } from "./session.ts";

interface Unfinished {
  /** The last entry at the interruption. */
  leaf: string;
  text: string;
  thinking: string;
  tools: { toolCallId: string; toolName: string; output: string }[];
}

interface Shell {
  command: string;
  output: string;
  excludeFromContext: boolean;
}

export function interruption(pi: ExtensionAPI, channel: Channel): void {
  channel.serve("keep_shells", (shells: Shell[], ctx) => {
    for (const { command, output, excludeFromContext } of shells) {
      const result = { output, exitCode: undefined, cancelled: true, truncated: false };
      liveSession(ctx)?.recordBashResult(command, result, { excludeFromContext });
    }
  });

  // Models are never sent an aborted message, so what was said goes in as a message of its own.
  channel.serve("keep_partial", ({ leaf, ...live }: Unfinished, ctx) => {
    const branch = ctx.sessionManager.getBranch();
    const cut = branch.findIndex(({ id }) => id === leaf);
    const hasMovedOn = branch
      .slice(cut + 1)
      .some((e) => isInterruption(e) || messageOf(e)?.role === "user");
    const last = branch.findLast(
      (entry) =>
        isInterruption(entry) || !["bashExecution", undefined].includes(messageOf(entry)?.role),
    );
    // pi 0.87 has not even saved the prompt of a first answer.
    if (hasMovedOn || (cut < 0 && leaf) || !(last || live.text) || isInterruption(last)) return;

    const message = messageOf(last);
    const saved = message?.role === "assistant" && message.stopReason === "aborted" && message;
    const text = saved ? textOf(saved.content) : live.text;
    const thinking = saved
      ? saved.content.map((block) => (block.type === "thinking" ? block.thinking : "")).join("")
      : live.thinking;
    const told = [
      thinking && !text && `Your thinking was cut off after this:\n\n${thinking}`,
      text && `Your last answer was cut off after this text:\n\n${text}`,
      ...live.tools.map(
        (tool) => `Your call of ${tool.toolName} was cut off after this output:\n\n${tool.output}`,
      ),
    ];
    pi.sendMessage({
      customType: INTERRUPTED,
      content: told.filter(Boolean).join("\n\n") || "Your last turn was cut off here.",
      display: !saved,
      details: { version: 1, text, thinking, tools: live.tools },
    });
  });
}
