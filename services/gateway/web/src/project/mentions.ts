import { File, Folder } from "lucide-preact";
import type { CompletionSource } from "../composer/completions.ts";
import { baseName, folderOf, plain } from "../lib/format.ts";
import { get } from "../lib/http.ts";
import type { FileMatches } from "../protocol/generated.ts";

/** As in terminal pi, a path with a space is quoted. A folder stays open for what is in it. */
function mention(path: string) {
  const quote = /\s/.test(path) ? '"' : "";
  return `@${quote}${path}${path.endsWith("/") ? "" : `${quote} `}`;
}

export const mentions: CompletionSource = {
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
