import "./tree.css";
import {
  Bot,
  CornerDownRight,
  Dot,
  Ellipsis,
  GitBranch,
  GitFork,
  Layers,
  Pencil,
  User,
} from "lucide-preact";
import { useMemo } from "preact/hooks";
import { Virtualizer } from "virtua";
import { plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import type { SessionTree, TreeNode } from "../../protocol/generated.ts";
import { detailsOf } from "../../session/details.ts";
import { isPrompt } from "../../session/facts.ts";
import type { Session } from "../../session/session.ts";
import { viewOf } from "../../session/view.ts";
import type { Action } from "../../ui/action.tsx";
import { useGet } from "../../ui/loading.tsx";
import { Menu } from "../../ui/Menu.tsx";
import { uncoverConversation } from "../../ui/panel.ts";
import { report } from "../../ui/toast.tsx";
import { type Line, treeLines } from "./branches.ts";
import { continueFrom, editFrom, fork } from "./branching.ts";

const t = texts({
  empty: ["Nothing has been said yet.", "还没有任何对话。"],
  options: ["Options for {text}", "{text} 的选项"],
  edit: ["Edit from here", "从这里编辑"],
  editSummarized: [
    "Edit from here, with a summary of this branch",
    "从这里编辑，并带上当前分支的总结",
  ],
  fork: ["Fork", "分叉"],
  switch: ["Continue from here", "从这里继续"],
  summarize: [
    "Continue from here, with a summary of this branch",
    "从这里继续，并带上当前分支的总结",
  ],
  now: ["current", "当前"],
  other: ["Entry without text", "没有文字的条目"],
  end: ["End of the branch", "分支末端"],
});

const MAX_DEPTH = 8;

function actionsAt(session: Session, { id, role }: TreeNode): Action[] {
  if (role === "user") {
    return [
      { label: t("edit"), icon: Pencil, run: () => editFrom(session, id) },
      { label: t("editSummarized"), icon: Layers, run: () => editFrom(session, id, true) },
      { label: t("fork"), icon: GitFork, run: () => fork(session, id) },
    ];
  }
  return [
    { label: t("switch"), icon: GitBranch, run: () => continueFrom(session, id) },
    { label: t("summarize"), icon: Layers, run: () => continueFrom(session, id, true) },
  ];
}

function TreeLine({ session, line, leafId }: { session: Session; line: Line; leafId?: string }) {
  const { node, depth, first, last } = line;
  const Icon =
    node.role === "user"
      ? User
      : node.role === "assistant"
        ? Bot
        : node.type === "compaction"
          ? Layers
          : Dot;
  // An extension's entry may be meant for the model alone.
  const said = ["message", "compaction", "branch_summary"].includes(node.type) && plain(node.text);
  const text = said || t(last ? "end" : "other");
  const show = () => {
    uncoverConversation();
    viewOf(session).show({ id: node.id }).catch(report);
  };
  return (
    <div
      class={node.active ? "tree-line active" : "tree-line"}
      style={{ "--depth": String(Math.min(depth, MAX_DEPTH)) }}
    >
      {first && <CornerDownRight class="tree-turn" />}
      <button type="button" class="grow" onClick={show}>
        <Icon />
        <span class="clip">{text}</span>
        {node.label && <span class="tag">{plain(node.label)}</span>}
        {node.id === leafId && <span class="tag">{t("now")}</span>}
      </button>
      <Menu
        label={t("options", { text })}
        class="icon small"
        actions={() => actionsAt(session, node)}
      >
        <Ellipsis />
      </Menu>
    </div>
  );
}

export function Tree({ session }: { session: Session }) {
  const { entries, empty, busy } = detailsOf(session);
  const saved = !empty.value || session.head.value;
  const { value, error } = useGet<SessionTree>(
    !!saved && "api/session/tree",
    { ...session.query, brief: true, internal: false },
    [session.head.value, entries.value.findLast(isPrompt), busy.value],
  );
  const lines = useMemo(() => treeLines(value?.nodes ?? []), [value]);
  const leafId = lines.findLast(({ node }) => node.active)?.node.id;
  if (error || !saved) return <p class="picker-empty">{error ?? t("empty")}</p>;
  return (
    <div class="tree">
      <Virtualizer data={lines}>
        {(line) => <TreeLine key={line.node.id} session={session} line={line} leafId={leafId} />}
      </Virtualizer>
    </div>
  );
}
