import { allActions } from "../app/actions.ts";
import { mentions } from "../project/mentions.ts";
import { detailsOf } from "../session/details.ts";
import type { Session } from "../session/session.ts";
import type { Icon } from "../ui/Button.tsx";
import { matching } from "../ui/Choices.tsx";

interface Completion {
  label: string;
  note?: string;
  icon?: Icon;
  /** Replaces what `pattern` matched. End it with a space to close the list. */
  insert: string;
}

export interface CompletionSource {
  /** Tried on the text before the caret, and so ends in `$`. Its first group is the query. */
  pattern: RegExp;
  complete(query: string, session: Session, signal: AbortSignal): Promise<Completion[]>;
}

const slashCommands: CompletionSource = {
  pattern: /^\/(\S*)$/,
  async complete(query, session) {
    const own = allActions().flatMap(({ slash, label }) =>
      slash ? [{ name: slash, description: label }] : [],
    );
    // Ours need no agent, so they are offered even if pi does not start.
    const pis = detailsOf(session).loadCommands();
    const all = [...own, ...(await pis.catch(() => []))];
    const unique = all.filter(
      ({ name }, index) => all.findIndex((other) => other.name === name) === index,
    );
    return matching(query, unique, ({ name }) => name).map(({ name, description }) => ({
      label: `/${name}`,
      note: description,
      insert: `/${name} `,
    }));
  },
};

export const sources: readonly CompletionSource[] = [slashCommands, mentions];
