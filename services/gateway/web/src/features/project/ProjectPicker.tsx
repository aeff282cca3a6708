import { useSignal } from "@preact/signals";
import { Folder, FolderOpen, FolderSearch } from "lucide-preact";
import { baseName, plain } from "../../lib/format.ts";
import { get } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { type Refused, sentenceOf } from "../../lib/refusals.ts";
import { projects } from "../../session/lists.ts";
import {
  config,
  onlineSites,
  shortPath,
  siteName,
  siteParam,
  sites,
} from "../../session/server.ts";
import { matching } from "../../ui/Choices.tsx";
import { useLoad } from "../../ui/loading.tsx";
import { Picker } from "../../ui/Picker.tsx";
import { useFolders } from "./browse.ts";

const t = texts({
  title: ["Choose a project", "选择项目"],
  placeholder: ["Search projects, or type a folder's path", "搜索项目，或输入文件夹路径"],
  browse: ["Browse folders…", "浏览文件夹…"],
  open: ["Open {name}", "打开 {name}"],
  nothing: [
    "No project matches. A path starts with / or ~.",
    "没有匹配的项目。路径以 / 或 ~ 开头。",
  ],
});

interface Place {
  cwd: string;
  site?: string;
}

type Checked = { ok: true; path: string } | ({ ok: false } & Refused);

/** The folder at `path` on each site that has one. */
async function locate(path: string, signal: AbortSignal) {
  const answers = await Promise.all(
    onlineSites().map(async ({ id }) => ({
      site: id,
      ...(await get<Checked>("api/validate-dir", { path, site: id }, signal)),
    })),
  );
  const found = answers.flatMap((answer) =>
    answer.ok ? [{ site: answer.site, cwd: answer.path }] : [],
  );
  const refused = answers.find((answer) => !answer.ok);
  return { path, found, error: refused && sentenceOf(refused) };
}

export function ProjectPicker({ onPick }: { onPick(place: Place): unknown }) {
  const query = useSignal("");
  const path = /^[/~]/.test(query.value) ? query.value : "";
  const typed = useLoad((signal) => (path ? locate(path, signal) : undefined), [path]);
  const stale = path !== "" && typed.value?.path !== path && (typed.pending || !typed.error);
  const known = (projects.value ?? []).filter(({ exists }) => exists);
  const start =
    config.value && sites.value.length === 1
      ? [{ cwd: config.value.serverCwd, site: sites.value[0]?.id ?? "" }]
      : [];
  const named = typed.value?.path === path ? typed.value.found : [];
  // After a slash the user is browsing, and the folder's own content is what counts.
  const candidates = path.endsWith("/") ? [] : [...known, ...start];
  const listed = matching(query.value, candidates, ({ cwd }) => shortPath(cwd));
  const places = new Map([...named, ...listed].map((place) => [place.site + place.cwd, place]));
  const choices = [...places].map(([id, place]) => {
    const { cwd, site } = place;
    const host = siteName(site);
    const name = plain(baseName(cwd));
    const isTyped = named.some((other) => other.site + other.cwd === id);
    return {
      id,
      stale,
      icon: isTyped ? FolderOpen : Folder,
      label: isTyped ? t("open", { name }) : name,
      note: plain(host ? `${host}: ${cwd}` : shortPath(cwd)),
      run: () => onPick({ cwd, site: siteParam(site) }),
    };
  });
  const go = (to: string) => {
    query.value = to;
  };
  const folders = useFolders(path, go, onPick);
  const browse = { icon: FolderSearch, label: t("browse"), stay: true, run: () => go("~/") };
  // Until the typed path is checked, Enter must not fall on a folder that only resembles it.
  const more = !query.value ? [browse] : typed.value?.path === path ? folders : [];
  return (
    <Picker
      title={t("title")}
      placeholder={t("placeholder")}
      query={query}
      choices={[...choices, ...more]}
      pending={stale}
      empty={typed.error ?? typed.value?.error ?? t("nothing")}
    />
  );
}
