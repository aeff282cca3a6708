// For a runner that comes to a pi at work: all that it has missed, in one report.
import type { Channel } from "./channel.ts";
import { live } from "./live.ts";

interface Known {
  /** The last entry in the log. */
  since: string;
  questions: { id: string; method: string; title: string }[];
}

export function attach(channel: Channel): void {
  channel.serve("attach", ({ since, questions }: Known, ctx) => {
    const entries = ctx.sessionManager.getEntries();
    const after = entries.findIndex(({ id }) => id === since) + 1;
    if (since && !after) throw new Error("pi has another history than the log.");

    const open: string[] = [];
    const unknown = [...live.questions].filter(({ request }) => {
      const same = questions.find(
        ({ id, method, title }) =>
          !open.includes(id) &&
          (request.id ? id === request.id : method === request.method && title === request.title),
      );
      if (same) open.push(same.id);
      return !same;
    });
    const beginning = !ctx.isIdle() && live.beginning;
    const missed = { entries: entries.slice(after), records: live.records, open, beginning };
    channel.report(ctx, "attached", missed);
    for (const question of unknown) question.repeat();
  });
}
