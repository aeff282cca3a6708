/** The folder browser, which lives in the project picker: the typed path is where it is. */

import { CornerLeftUp, Folder, FolderPlus } from "lucide-preact";
import { plain } from "../../lib/format.ts";
import { get, isRefusal, post } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { FolderListing, SavedPath } from "../../protocol/generated.ts";
import { onlineSites, shortPath, siteName, siteParam } from "../../session/server.ts";
import type { Choice } from "../../ui/Choices.tsx";
import { useLoad } from "../../ui/loading.tsx";

const t = texts({
  folders: ["Folders", "文件夹"],
  up: ["Up one level", "上一级"],
  make: ["Create the folder “{name}”", "创建文件夹“{name}”"],
});

const SHOWN_FOLDERS = 200;

async function listEverywhere(path: string, signal: AbortSignal) {
  const asked = onlineSites().map(({ id: site }) =>
    get<FolderListing>("api/folders", { path, site }, signal).then(
      (listing) => [{ site, ...listing }],
      // The picker says by itself that a path does not exist.
      (error) => (isRefusal(error, "not_found") ? [] : Promise.reject(error)),
    ),
  );
  return { path, listings: (await Promise.all(asked)).flat() };
}

/** The folders that continue `typed`, the way up, and a new folder of the typed name. */
export function useFolders(
  typed: string,
  go: (path: string) => void,
  pick: (place: { cwd: string; site?: string }) => unknown,
): (Choice & { stay?: boolean })[] {
  const whole = typed === "~" ? "~/" : typed;
  const parent = whole.slice(0, whole.lastIndexOf("/") + 1);
  const start = whole.slice(parent.length);
  const { value } = useLoad(
    (signal) => (parent ? listEverywhere(parent, signal) : undefined),
    [parent],
  );
  if (value?.path !== parent) return [];
  return value.listings.flatMap(({ site, path, entries }) => {
    const group = siteName(site) || t("folders");
    const enter = (label: string, to: string, icon = Folder) => {
      return { id: `${site}>${to}`, group, icon, label, stay: true, run: () => go(to) };
    };
    const inside = entries
      .map(({ name }) => name)
      .filter((name) => name.toLowerCase().startsWith(start.toLowerCase()))
      // The picker itself offers a folder that is named in full.
      .filter((name) => (start ? name !== start : !name.startsWith(".")))
      .slice(0, SHOWN_FOLDERS)
      .map((name) => enter(plain(name), `${parent}${name}/`));
    if (!start) {
      const above = shortPath(path.slice(0, path.lastIndexOf("/") + 1));
      return path === "/" ? inside : [enter(t("up"), above, CornerLeftUp), ...inside];
    }
    if (/^\.\.?$/.test(start) || entries.some(({ name }) => name === start)) return inside;
    const run = async () => {
      const made = await post<SavedPath>("api/folders", { parent: path, name: start, site });
      await pick({ cwd: made.path, site: siteParam(site) });
    };
    const label = t("make", { name: start });
    return [...inside, { id: `${site}+`, group, icon: FolderPlus, label, run, deliberate: true }];
  });
}
