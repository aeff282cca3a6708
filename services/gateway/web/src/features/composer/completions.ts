import { File, Folder } from "lucide-preact";
import { baseName, folderOf, plain } from "../../lib/format.ts";
import { get } from "../../lib/http.ts";
import type { FileMatches } from "../../protocol/generated.ts";
import { detailsOf } from "../../session/details.ts";
import type { Session } from "../../session/session.ts";
import type { Action } from "../../ui/action.tsx";
import type { Icon } from "../../ui/Button.tsx";
import { matching } from "../../ui/Choices.tsx";

interface Completion {
  label: string;
  note?: string;
  icon?: Icon;
  /** Replaces what `pattern` matched. End it with a space to close the list. */
  insert: string;
}

interface CompletionSource {
  /** Tried on the text before the caret, and so ends in `$`. Its first group is the query. */
  pattern: RegExp;
  complete(
    query: string,
    session: Session,
    signal: AbortSignal,
    builtIns: Action[],
  ): Promise<Completion[]>;
}

const slashCommands: CompletionSource = {
  pattern: /^\/(\S*)$/,
  async complete(query, session, _signal, builtIns) {
    const own = builtIns.flatMap(({ slash, label, refusal }) =>
      slash && !refusal ? [{ name: slash, description: label }] : [],
    );
    // Ours need no agent, so they are offered even if pi does not start.
    if (!query) detailsOf(session).forgetCommands(); // a skill may have been added since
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

/** As in terminal pi, a path with a space is quoted. A folder stays open for what is in it. */
function mention(path: string) {
  const quote = /\s/.test(path) ? '"' : "";
  return `@${quote}${path}${path.endsWith("/") ? "" : `${quote} `}`;
}

const mentions: CompletionSource = {
  pattern: /(?<=^|\s)@("[^"\n]*|[^\s"]*)$/,
  async complete(query, session, signal) {
    const search = { ...session.project, q: query.replace(/^"/, "") };
    const { paths } = await get<FileMatches>("api/project/find", search, signal);
    return paths.map((path) => ({
      label: plain(baseName(path)),
      note: plain(folderOf(path)),
      icon: path.endsWith("/") ? Folder : File,
      insert: mention(path),
    }));
  },
};

export const sources: readonly CompletionSource[] = [slashCommands, mentions];
