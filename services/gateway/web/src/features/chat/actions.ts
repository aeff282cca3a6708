/** What can be done with the open session. */

import {
  Copy,
  CopyPlus,
  Cpu,
  Download,
  GitFork,
  Layers,
  Power,
  RefreshCw,
  ScrollText,
  SlidersHorizontal,
  Sparkles,
  Square,
  SquarePen,
  Terminal,
  TextCursor,
} from "lucide-preact";
import { copyText, download } from "../../lib/browser.ts";
import { address, post } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { navigate, newSessionHref } from "../../lib/router.ts";
import { messageOf, textOf } from "../../protocol/pi.ts";
import { current } from "../../session/current.ts";
import { detailsOf } from "../../session/details.ts";
import { projectOf } from "../../session/lists.ts";
import { begin } from "../../session/longCommand.ts";
import type { Session } from "../../session/session.ts";
import { viewOf } from "../../session/view.ts";
import type { Action } from "../../ui/action.tsx";
import { askFirst, openDialog } from "../../ui/Dialog.tsx";
import { lazy } from "../../ui/loading.tsx";
import { openPanel } from "../../ui/panel.ts";
import { toast } from "../../ui/toast.tsx";
import { moveTo } from "../branching/branching.ts";
import { approvalAction } from "../composer/Composer.tsx";
import { draftOf } from "../composer/drafts.ts";
import { chooseModel } from "../composer/ModelPicker.tsx";
import { stop } from "../composer/submit.ts";
import { inTerminal } from "../link/terminal.ts";
import { trustAction } from "../project/Trust.tsx";
import { renameAction, rowActions } from "../sidebar/rowActions.ts";
import { worktreeActions } from "../worktrees/starting.tsx";
import { otherBuiltIns } from "./builtIns.ts";
import { panelName, panels } from "./panels.ts";

const t = texts({
  model: ["Choose a model", "选择模型"],
  stop: ["Stop", "停止"],
  write: ["Write a message", "输入消息"],
  new: ["New chat", "新对话"],
  settings: ["Session details", "会话详情"],
  instructions: ["System prompt and tools", "系统提示词与工具"],
  reload: ["Reload extensions, skills and settings", "重新加载扩展、技能和设置"],
  reloaded: ["Reloaded", "已重新加载"],
  compact: ["Compact now", "立即压缩"],
  running: [
    "pi is working. Stop it or wait, and then compact.",
    "pi 正在工作。请先停止或等待，再压缩。",
  ],
  fork: ["Fork from a prompt…", "从某条提示分叉…"],
  clone: ["Clone", "克隆"],
  copy: ["Copy the last answer", "复制最后的回答"],
  copied: ["Copied", "已复制"],
  noAnswer: ["There is no answer to copy.", "没有可复制的回答。"],
  export: ["Export as {format}", "导出为 {format}"],
  otherBranch: ["You are reading another branch", "你正在查看另一个分支"],
  usesCurrent: [
    "This works on the session's current branch, not on the one on screen. To use this one, switch to it first.",
    "此操作针对会话的当前分支，而不是屏幕上的分支。若要使用此分支，请先切换过来。",
  ],
  exportsAll: [
    "This file holds every branch, and opens at the current one. The Markdown export has just the branch on screen.",
    "此文件包含所有分支，打开时显示当前分支。Markdown 导出只包含屏幕上的分支。",
  ],
  name: ["Let the model name it", "让模型命名"],
  naming: ["Asking the model for a name…", "正在请模型命名…"],
  terminal: ["Continue in a terminal", "在终端中继续"],
  end: ["End the agent", "结束代理"],
  tooEarly: ["/{name} needs a session that has messages.", "/{name} 需要会话中已有消息。"],
});

const Details = lazy(async () => (await import("./Details.tsx")).Details);
const ContinueInTerminal = lazy(
  async () => (await import("../link/ContinueInTerminal.tsx")).ContinueInTerminal,
);
const Instructions = lazy(async () => (await import("../packages/Instructions.tsx")).Instructions);
const ForkPicker = lazy(async () => (await import("../branching/ForkPicker.tsx")).ForkPicker);
const ProjectPicker = lazy(
  async () => (await import("../project/ProjectPicker.tsx")).ProjectPicker,
);

export const pickProject = (onPick: (project: { cwd: string; site?: string }) => unknown) =>
  openDialog(ProjectPicker, { onPick });

export const newChat = (): Action => ({
  label: t("new"),
  icon: SquarePen,
  keys: "Mod+Shift+O",
  slash: "new",
  run() {
    const { cwd, site } = current.value?.target.value ?? {};
    navigate(newSessionHref({ cwd: cwd && projectOf({ cwd, site }), site }));
  },
});

/** For what pi can do only on the session's current branch: ask, while another is on screen. */
function onCurrentBranch(session: Session, text: string, action: Action): Action {
  if (!viewOf(session).otherLeaf.value) return action;
  const run = (argument?: string) =>
    askFirst({
      title: t("otherBranch"),
      text,
      label: action.label,
      run: () => action.run(argument),
    });
  return { ...action, run };
}

function exports(session: Session): Action[] {
  const name = detailsOf(session).title.value.slice(0, 60) || "session";
  const formats = [
    ["HTML", "html", "api/export", undefined],
    ["Markdown", "md", "api/session/export", "markdown"],
    ["JSONL", "jsonl", "api/session/export", "jsonl"],
  ] as const;
  return formats.map(([label, suffix, path, format], index) => {
    const leaf = format === "markdown" ? viewOf(session).otherLeaf.value : undefined;
    const action = {
      label: t("export", { format: label }),
      icon: Download,
      divided: index === 0,
      slash: index === 0 ? "export" : undefined,
      run: () => download(address(path, { ...session.query, format, leaf }), `${name}.${suffix}`),
    };
    return leaf ? action : onCurrentBranch(session, t("exportsAll"), action);
  });
}

async function copyAnswer(session: Session) {
  const leaf = viewOf(session).otherLeaf.value;
  const entries = leaf ? (await session.page({ leaf })).entries : detailsOf(session).entries.value;
  const said = entries.map(messageOf);
  const answers = said.map((message) =>
    message?.role === "assistant" ? textOf(message.content) : "",
  );
  const answer = answers.findLast(Boolean);
  if (!answer) throw new Error(t("noAnswer"));
  await copyText(answer);
  toast({ text: t("copied") });
}

async function compact(session: Session, focus?: string) {
  // pi would abort the run, and leave its queue waiting.
  if (session.state.value.running) throw new Error(t("running"));
  const command = { type: "compact", customInstructions: focus || undefined };
  await begin(session, command, ({ type }) => type === "compaction_start");
}

/** Those in the header's menu. */
export function menuActions(session: Session): Action[] {
  return [
    approvalAction(session),
    {
      label: t("settings"),
      icon: SlidersHorizontal,
      slash: "session",
      run: () => openDialog(Details, { session }),
    },
    {
      label: t("instructions"),
      icon: ScrollText,
      slash: "system-prompt",
      run: () => openDialog(Instructions, { session }),
    },
    trustAction(session),
    ...worktreeActions(session),
    ...(detailsOf(session).empty.value ? [] : needingMessages(session)),
  ];
}

function needingMessages(session: Session): Action[] {
  const { row } = detailsOf(session);
  const alive = row.value && !["stopped", "interrupted"].includes(row.value.state);
  const onBranch: Action[] = [
    {
      label: t("compact"),
      icon: Layers,
      slash: "compact",
      takesArgument: true,
      run: (focus) => compact(session, focus),
    },
    {
      label: t("fork"),
      icon: GitFork,
      slash: "fork",
      run: () => openDialog(ForkPicker, { session }),
    },
    {
      label: t("clone"),
      icon: CopyPlus,
      slash: "clone",
      run: () => moveTo(session, { type: "clone" }),
    },
  ];
  return [
    ...onBranch.map((action) => onCurrentBranch(session, t("usesCurrent"), action)),
    ...(inTerminal(session.state.value)
      ? []
      : [
          {
            label: t("terminal"),
            icon: Terminal,
            run: () => openDialog(ContinueInTerminal, { session }),
          },
        ]),
    ...(alive && !inTerminal(session.state.value)
      ? [
          {
            label: t("end"),
            icon: Power,
            slash: "quit",
            run: () => post("api/agents/stop", session.query),
          },
        ]
      : []),
    {
      label: t("name"),
      icon: Sparkles,
      run() {
        toast({ text: t("naming") });
        return session.ask({ type: "generate_name" });
      },
    },
    ...exports(session),
    ...(row.value ? rowActions(row.value) : []),
  ];
}

export function sessionActions(session: Session): Action[] {
  const { busy, empty, row, status } = detailsOf(session);
  const setName = (name: string) => session.ask({ type: "set_session_name", name });
  return [
    {
      label: t("model"),
      icon: Cpu,
      slash: "model",
      takesArgument: true,
      keys: "Mod+Shift+L",
      run: (name) => chooseModel(session, name),
    },
    ...(busy.value || status.value === "starting"
      ? [{ label: t("stop"), icon: Square, keys: "Mod+.", run: () => stop(session) }]
      : []),
    ...panels.map(({ id, icon, keys }) => ({
      label: panelName(id),
      icon,
      keys,
      slash: id,
      run() {
        // A terminal takes Tab and Escape, so its shortcut is also the way out.
        const leaves = keys && document.activeElement?.closest(".xterm");
        openPanel.value = leaves ? null : id;
        if (leaves) draftOf(session).focus.value++;
      },
    })),
    ...menuActions(session),
    // Until the indexer lists the session, only pi can name it.
    ...(row.value && !empty.value ? [] : [renameAction("", setName)]),
    {
      label: t("reload"),
      icon: RefreshCw,
      slash: "reload",
      async run() {
        await session.ask({ type: "reload" });
        detailsOf(session).forgetCommands();
        toast({ text: t("reloaded") });
      },
    },
    { label: t("copy"), icon: Copy, slash: "copy", run: () => copyAnswer(session) },
    {
      label: t("write"),
      icon: TextCursor,
      keys: "Mod+I",
      run: () => draftOf(session).focus.value++,
    },
  ];
}

/** Those that an empty session lacks are there with a refusal, or they would go to the model as text. */
export function slashActions(session: Session): Action[] {
  const tooEarly = detailsOf(session).empty.value ? needingMessages(session) : [];
  const refused = tooEarly.map((each) => ({
    ...each,
    refusal: t("tooEarly", { name: each.slash ?? "" }),
  }));
  const all = [newChat(), ...sessionActions(session), ...refused, ...otherBuiltIns(session)];
  const details = all.find(({ slash }) => slash === "session") as Action;
  return [...all, { ...details, slash: "settings" }].filter(({ slash }) => slash);
}
