import "./packages.css";
import { FolderOpen, RefreshCw, Trash2 } from "lucide-preact";
import { baseName, dotted, plain } from "../../lib/format.ts";
import { post } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { href, navigate, route } from "../../lib/router.ts";
import type { Job, Package, Resource, Resources } from "../../protocol/generated.ts";
import { configuration } from "../../session/configuration.ts";
import { lastProject } from "../../session/current.ts";
import { useJob } from "../../session/jobs.ts";
import { refreshes, shortPath } from "../../session/server.ts";
import { Button, IconButton, Spinner } from "../../ui/Button.tsx";
import { Callout, Errors } from "../../ui/Callout.tsx";
import { askFirst } from "../../ui/Dialog.tsx";
import { VERBATIM } from "../../ui/form.tsx";
import { useGet } from "../../ui/loading.tsx";
import { Page, Section } from "../../ui/Page.tsx";
import { pickProject } from "../chat/actions.ts";
import { McpSection } from "./Mcp.tsx";
import { AddForm, type Place, Row, Switch } from "./parts.tsx";

const t = texts({
  title: ["Packages", "软件包"],
  asking: ["Asking pi what it has", "正在向 pi 查询"],
  installed: ["Installed packages", "已安装的软件包"],
  extensions: ["Extensions", "扩展"],
  skills: ["Skills", "技能"],
  prompts: ["Templates", "模板"],
  untrusted: [
    "This project is not trusted, so what it has of its own is neither loaded nor listed. Type /trust in one of its sessions to decide.",
    "此项目未受信任，因此不会加载或列出它自带的内容。可在它的会话中输入 /trust 来决定。",
  ],
  source: ["Package", "软件包"],
  example: ["npm:NAME, a git address or a folder", "npm:名称、git 地址或文件夹"],
  warning: [
    "A package's code runs as you. Install only what you trust.",
    "软件包的代码将以你的身份运行。请只安装你信任的软件包。",
  ],
  install: ["Install", "安装"],
  missing: ["Not installed", "未安装"],
  faulty: ["Needs attention", "需要处理"],
  update: ["Update {name}", "更新 {name}"],
  remove: ["Remove {name}", "移除 {name}"],
  removes: [
    "pi stops loading it, in terminals too. A folder of your own stays on disk.",
    "pi 将不再加载它，终端中同样如此。你自己的文件夹会保留在磁盘上。",
  ],
  confirm: ["Remove", "移除"],
  running: ["Running {command}", "正在运行 {command}"],
  done: ["Done: {command}", "已完成：{command}"],
  failed: ["Failed: {command}", "失败：{command}"],
  cancel: ["Cancel", "取消"],
  close: ["Close", "关闭"],
});

const KINDS = ["extensions", "skills", "prompts"] as const;

const isFolder = (source: string) => /^[/~]/.test(source);
const nameOf = (source: string) => (isFolder(source) ? baseName(source) : source);

type Change = (action: string, which: { source?: string; scope?: string }) => Promise<void>;

function PackageRow({ item, change }: { item: Package; change: Change }) {
  const { source, scope, installed, version } = item;
  const name = nameOf(source);
  const title = t("remove", { name: plain(name) });
  const run = () => change("remove", item);
  const note = dotted(version, isFolder(source) && shortPath(source));
  return (
    <Row {...{ name, scope, note }} state={installed ? "" : t("missing")}>
      {!isFolder(source) && (
        <IconButton
          icon={RefreshCw}
          label={t("update", { name: plain(name) })}
          onClick={() => change("update", item)}
        />
      )}
      <IconButton
        icon={Trash2}
        label={title}
        onClick={() =>
          askFirst({ title, text: t("removes"), label: t("confirm"), danger: true, run })
        }
      />
    </Row>
  );
}

function PackageSection({ place, packages }: { place: Place; packages: Package[] }) {
  const { job, start, dismiss } = useJob("package", () => {});
  const change: Change = (action, { source, scope }) =>
    start(post<Job>("api/packages", { ...place, action, source, scope }), `pi ${action} ${source}`);
  const { output = "", error = "" } = job ?? {};
  return (
    <Section title={t("installed")} beside={<span class="card-note">{t("warning")}</span>}>
      {packages.length > 0 && (
        <ul class="card">
          {packages.map((item) => (
            <PackageRow key={item.scope + item.source} {...{ item, change }} />
          ))}
        </ul>
      )}
      <AddForm label={t("install")} add={(fields) => change("install", fields)}>
        <input
          name="source"
          aria-label={t("source")}
          placeholder={t("example")}
          {...VERBATIM}
          required
        />
      </AddForm>
      <div class="package-job" role="status">
        {job && (
          <Callout
            tone={job.state === "failed" ? "error" : "info"}
            title={t(job.state, { command: plain(job.about) })}
            actions={
              <Button onClick={dismiss}>{t(job.state === "running" ? "cancel" : "close")}</Button>
            }
          >
            <pre>{output.includes(error) ? output.trim() : output + error}</pre>
          </Callout>
        )}
      </div>
    </Section>
  );
}

function ResourceRow({ place, item }: { place: Place; item: Resource }) {
  const { name, scope, errors, kind, path } = item;
  const note = dotted(nameOf(item.package), item.description || shortPath(path));
  const turn = (enabled: boolean) => post("api/packages/switch", { ...place, kind, path, enabled });
  return (
    <Row {...{ name, scope, errors, note }} state={errors.length ? t("faulty") : ""}>
      <Switch name={name} on={item.enabled} turn={turn} />
    </Row>
  );
}

function InProject({ place }: { place: Place }) {
  const news = [configuration.value, refreshes.value];
  const { value, error } = useGet<Resources>("api/packages", place, news);
  const choose = () => pickProject(({ cwd, site }) => navigate(href("/packages", { cwd, site })));
  return (
    <Page title={t("title")} error={error}>
      <div>
        <Button icon={FolderOpen} title={value?.cwd} onClick={choose}>
          {plain(baseName(value?.cwd ?? place.cwd ?? "")) || "…"}
        </Button>
      </div>
      {value?.trusted === false && <Callout tone="warning">{t("untrusted")}</Callout>}
      <Errors texts={value?.problems ?? []} />
      <PackageSection place={place} packages={value?.packages ?? []} />
      {!value && !error && (
        <p class="nothing">
          <Spinner />
          {t("asking")}
        </p>
      )}
      {KINDS.map((kind) => {
        const items = value?.resources.filter((item) => item.kind === kind) ?? [];
        if (!items.length) return null;
        return (
          <Section key={kind} title={t(kind)}>
            <ul class="card">
              {items.map((item) => (
                <ResourceRow key={item.path} {...{ place, item }} />
              ))}
            </ul>
          </Section>
        );
      })}
      <McpSection place={place} />
    </Page>
  );
}

export function PackagesPage() {
  const { params } = route.value;
  const { cwd, site } = params.cwd ? params : lastProject.value;
  return <InProject key={`${site} ${cwd}`} place={{ cwd, site }} />;
}
