/** pi cannot ask for a project's trust over RPC, and skips its resources without a word. */

import { ShieldQuestionMark } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { plain } from "../../lib/format.ts";
import { get, post } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { stored } from "../../lib/stored.ts";
import type { AgentInfo, AgentList, Trust } from "../../protocol/generated.ts";
import { configuration, decideTrust } from "../../session/configuration.ts";
import { retryLater, shortPath, useNotices } from "../../session/server.ts";
import type { Session } from "../../session/session.ts";
import { isAtWork } from "../../session/standing.ts";
import type { Action } from "../../ui/action.tsx";
import { Button } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { closeDialog, Dialog, openDialog } from "../../ui/Dialog.tsx";
import { useGet, useLoad } from "../../ui/loading.tsx";
import { useRevision } from "./reading.ts";

const t = texts({
  title: ["Project trust", "项目信任"],
  ask: ["Do you trust this project?", "你信任这个项目吗？"],
  skipped: [
    "pi is skipping the project's own {resources}. Loading that can run the project's code on this computer.",
    "pi 正在跳过项目自带的 {resources}。加载它们可能会在这台电脑上运行项目的代码。",
  ],
  loaded: ["pi loads the project's own {resources}.", "pi 会加载项目自带的 {resources}。"],
  none: [
    "This project has no pi settings, extensions or skills of its own.",
    "此项目没有自带的 pi 设置、扩展或技能。",
  ],
  decided: ["This was decided for {path}.", "此决定针对 {path}。"],
  lingering: [
    "This project is no longer trusted, but {n} {n|agent|agents} loaded its extensions before that. They run until the run ends.",
    "此项目已不再受信任，但有 {n} 个代理在此之前已加载其扩展。这些扩展会一直运行到本次运行结束。",
  ],
  stop: ["Stop now", "立即停止"],
  yes: ["Trust", "信任"],
  no: ["Do not trust", "不信任"],
});

interface Props {
  session: Session;
}

function useTrust(session: Session) {
  const { project } = session;
  const news = [configuration.value, useRevision(session)[0]];
  return useGet<Trust>(!!project.cwd && "api/project/trust", project, news);
}

function describe({ resources, trusted }: Trust) {
  if (!resources.length) return t("none");
  return t(trusted ? "loaded" : "skipped", { resources: resources.join(", ") });
}

function Answers({ session }: Props) {
  const decide = (trusted: boolean) => decideTrust(session, trusted).then(closeDialog);
  return (
    <>
      <Button onClick={() => decide(false)}>{t("no")}</Button>
      <Button kind="primary" onClick={() => decide(true)}>
        {t("yes")}
      </Button>
    </>
  );
}

/** The agents that were at work when a project lost its trust. Each is replaced when its run ends. */
const distrusted = stored<string[]>("distrustedAgents", []);
const REMEMBERED_AGENTS = 50;
const idOf = ({ key, pid }: AgentInfo) => `${key}/${pid}`;

async function agentsAtWork({ cwd, site }: Session["project"]) {
  const { agents } = await get<AgentList>("api/agents", { site });
  return agents.filter(
    (agent) =>
      (isAtWork(agent.activity) || agent.activity === "background") &&
      `${agent.cwd}/`.startsWith(`${cwd}/`),
  );
}

function Lingering({ session }: Props) {
  const { value } = useLoad(
    () => agentsAtWork(session.project),
    [useNotices("agent_changed"), distrusted.value],
  );
  const agents = value?.filter((agent) => distrusted.value.includes(idOf(agent)));
  if (!agents?.length) return null;
  const stop = () =>
    Promise.all(agents.map(({ file, site }) => post("api/agents/stop", { file, site })));
  return (
    <Callout tone="warning" actions={<Button onClick={stop}>{t("stop")}</Button>}>
      {t("lingering", { n: agents.length })}
    </Callout>
  );
}

export function TrustBanner({ session }: Props) {
  const { value: trust } = useTrust(session);
  const wasLoaded = useRef(false);
  useEffect(() => {
    if (!trust) return;
    if (wasLoaded.current && !trust.trusted) {
      agentsAtWork(session.project).then((agents) => {
        distrusted.value = [...distrusted.value, ...agents.map(idOf)].slice(-REMEMBERED_AGENTS);
      }, retryLater);
    }
    wasLoaded.current = trust.trusted && trust.resources.length > 0;
  }, [trust]);
  if (!trust || trust.trusted) return null;
  if (trust.decided) return distrusted.value.length ? <Lingering session={session} /> : null;
  return (
    <Callout tone="warning" title={t("ask")} actions={<Answers session={session} />}>
      {describe(trust)}
    </Callout>
  );
}

function TrustDialog({ session }: Props) {
  const { value: trust, error } = useTrust(session);
  return (
    <Dialog title={t("title")}>
      <div class="stack">
        {error && <Callout tone="error">{error}</Callout>}
        {trust && <p>{describe(trust)}</p>}
        {trust && !trust.trusted && <Lingering session={session} />}
        {trust?.decidedFor && (
          <p class="muted">{t("decided", { path: plain(shortPath(trust.decidedFor)) })}</p>
        )}
        <div class="buttons">
          <Answers session={session} />
        </div>
      </div>
    </Dialog>
  );
}

export const trustAction = (session: Session): Action => ({
  label: t("title"),
  icon: ShieldQuestionMark,
  slash: "trust",
  run: () => openDialog(TrustDialog, { session }),
});
