// Packages, extensions, skills and templates, as pi's own package manager and loader see them.
import { readFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import {
  DefaultPackageManager,
  DefaultResourceLoader,
  type ExtensionContext,
  getAgentDir,
  type ResolvedResource,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import type { Channel } from "../channel.ts";

const KINDS = ["extensions", "skills", "prompts"] as const;
type Kind = (typeof KINDS)[number];

const SETTERS = {
  extensions: ["setExtensionPaths", "setProjectExtensionPaths"],
  skills: ["setSkillPaths", "setProjectSkillPaths"],
  prompts: ["setPromptTemplatePaths", "setProjectPromptTemplatePaths"],
} as const;

async function configured(ctx: ExtensionContext) {
  const place = { cwd: ctx.cwd, agentDir: getAgentDir() };
  const projectTrusted = ctx.isProjectTrusted();
  const settingsManager = SettingsManager.create(ctx.cwd, place.agentDir, { projectTrusted });
  const options = { ...place, settingsManager };
  const manager = new DefaultPackageManager(options);
  const folderOf = (scope: string) => (scope === "user" ? place.agentDir : join(ctx.cwd, ".pi"));
  // A relative path is one from the settings file, and pi's commands take it from the project.
  const sourceOf = ({ source, scope }: { source: string; scope: string }) =>
    /^([a-z][a-z+]*:|git@|~)/.test(source) ? source : resolve(folderOf(scope), source);
  const found = await manager.resolve(async () => "skip");
  return { options, manager, found, folderOf, sourceOf };
}

function nameOf(path: string): string {
  let named = path.replace(/\.\w+$/, "");
  while (/^(index|SKILL|src|dist|extensions)$/.test(basename(named))) named = dirname(named);
  return basename(named);
}

function versionIn(folder?: string): string {
  try {
    return String(
      JSON.parse(readFileSync(join(folder ?? "", "package.json"), "utf8")).version ?? "",
    );
  } catch {
    return "";
  }
}

async function list(_args: unknown, ctx: ExtensionContext) {
  const { options, manager, found, sourceOf } = await configured(ctx);
  const problems = options.settingsManager.drainErrors().map(({ error }) => error.message);
  // This pi has loaded no extension itself, since a broken one would have kept it from starting.
  const loader = new DefaultResourceLoader(options);
  await loader.reload();
  const [skills, prompts] = [loader.getSkills(), loader.getPrompts()];
  const faults = new Set([
    ...loader.getExtensions().errors.map(({ path, error }) => ({ path, message: error })),
    ...skills.diagnostics,
    ...prompts.diagnostics,
  ]);
  const described = [...skills.skills, ...prompts.prompts];
  const describe = (kind: Kind, { path, enabled, metadata }: ResolvedResource) => {
    const loaded = described.find(({ filePath }) => filePath === path);
    const own = [...faults].filter((fault) => fault.path === path && faults.delete(fault));
    return {
      ...{ kind, path, enabled, scope: metadata.scope },
      name: loaded?.name ?? nameOf(path),
      description: loaded?.description ?? "",
      package: metadata.origin === "package" ? sourceOf(metadata) : "",
      errors: own.map(({ message }) => message),
    };
  };
  const resources = KINDS.flatMap((kind) => found[kind].map((each) => describe(kind, each)));
  const packages = manager.listConfiguredPackages().map((each) => ({
    source: sourceOf(each),
    scope: each.scope,
    installed: !!each.installedPath,
    version: each.installedPath ? versionIn(each.installedPath) : "",
  }));
  problems.push(
    ...[...faults].map(({ path, message }) => (path ? `${path}: ${message}` : message)),
  );
  return { cwd: ctx.cwd, trusted: ctx.isProjectTrusted(), packages, resources, problems };
}

/** `pi config` does this only by keys. It too marks a path with `+` or `-` in the settings. */
async function turn(wanted: { kind: Kind; path: string; enabled: boolean }, ctx: ExtensionContext) {
  const { options, found, folderOf } = await configured(ctx);
  const { kind, path, enabled } = wanted;
  const metadata = found[kind].find((each) => each.path === path)?.metadata;
  if (!metadata) throw new Error(`pi has no ${path} any more.`);
  const settings = options.settingsManager;
  const isLocal = metadata.scope === "project";
  const saved = isLocal ? settings.getProjectSettings() : settings.getGlobalSettings();
  const pattern = relative(metadata.baseDir ?? folderOf(metadata.scope), path);
  const switched = (patterns: string[] = []) => [
    ...patterns.filter((each) => !["+", "-", "!"].some((sign) => each === sign + pattern)),
    (enabled ? "+" : "-") + pattern,
  ];
  if (metadata.origin === "package") {
    const packages = (saved.packages ?? []).map((each) => {
      const entry = typeof each === "string" ? { source: each } : each;
      if (entry.source !== metadata.source) return each;
      // An empty list means none, and a list of signed paths alone means all the others.
      const before = entry[kind]?.length === 0 ? ["!**"] : entry[kind];
      return { ...entry, [kind]: switched(before) };
    });
    settings[isLocal ? "setProjectPackages" : "setPackages"](packages);
  } else settings[SETTERS[kind][isLocal ? 1 : 0]](switched(saved[kind]));
  await settings.flush();
  const [failure] = settings.drainErrors();
  if (failure) throw new Error(`pi's settings were not changed: ${failure.error.message}`);
  const after = (await configured(ctx)).found[kind].find((each) => each.path === path);
  if (after?.enabled !== enabled) throw new Error(`pi cannot switch ${path}. Remove it instead.`);
}

export function resources(channel: Channel): void {
  channel.serve("resources", list);
  channel.serve("switch", turn);
}
