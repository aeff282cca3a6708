/** The diffs of the files that are open in Changes, kept up with the list. */

import { useLayoutEffect, useState } from "preact/hooks";
import { get, type Query, reasonOf } from "../../lib/http.ts";
import type { FileContent, Patch } from "../../protocol/generated.ts";
import type { Context } from "./diffRows.ts";

export interface Diff {
  patch?: Patch;
  error?: string;
  context?: Context;
}

const MORE_LINES = 20;

/** `list` is whatever the diffs are read anew with. */
export function useDiffs(query: Query, paths: string[], list: unknown) {
  const [diffs, setDiffs] = useState<ReadonlyMap<string, Diff>>(new Map());
  const [asked] = useState(() => new Map<string, unknown>());
  const change = (path: string, to: (old: Diff) => Diff) =>
    setDiffs((all) => new Map(all).set(path, to(all.get(path) ?? {})));

  useLayoutEffect(() => {
    for (const path of paths.filter((path) => asked.get(path) !== list)) {
      asked.set(path, list);
      const keep = (diff: Diff) => {
        const isSame = (old: Diff) =>
          old.patch?.version && old.patch.version === diff.patch?.version;
        if (asked.get(path) === list) change(path, (old) => (isSame(old) ? old : diff));
      };
      get<Patch>("api/project/diff", { ...query, path }).then(
        (patch) => keep({ patch }),
        (error) => keep({ error: reasonOf(error) }),
      );
    }
  }, [paths.join("\0"), list]);

  const read = async (path: string) => {
    const { content } = await get<FileContent>("api/project/file", { ...query, path });
    return content.replace(/\r?\n$/, "").split(/\r?\n/);
  };
  const expand = async (path: string, gap: number) => {
    const lines = diffs.get(path)?.context?.lines ?? (await read(path));
    change(path, (old) => {
      const shown = old.context?.shown ?? {};
      return {
        ...old,
        context: { lines, shown: { ...shown, [gap]: (shown[gap] ?? 0) + MORE_LINES } },
      };
    });
  };
  return { diffs, expand };
}
