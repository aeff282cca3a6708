import { Brain, GitBranch, Layers, ListChecks, Puzzle } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { memo } from "preact/compat";
import { settled } from "../../lib/firstScreen.ts";
import { cost, count, dateTime, dotted, duration, plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { imagesOf, textOf } from "../../protocol/pi.ts";
import { CopyButton, Spinner } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { Guard } from "../../ui/Guard.tsx";
import { Images } from "../../ui/Images.tsx";
import { Markdown } from "../../ui/markdown/Markdown.tsx";
import { Drawn } from "./Drawn.tsx";
import { EndedWork } from "./EndedWork.tsx";
import { Fold } from "./Fold.tsx";
import { SoughtWords } from "./hit.ts";
import { Prompt } from "./Prompt.tsx";
import type { Row, Totals } from "./rows.ts";
import { ShellCard, ToolCard } from "./ToolCard.tsx";
import { RestoreNote, TurnFiles, useSteps } from "./TurnFiles.tsx";

const t = texts({
  thinking: ["Thinking", "思考"],
  calls: ["{n} tool {n|call|calls}", "{n} 次工具调用"],
  failed: ["{n} failed", "{n} 次失败"],
  declined: ["{n} not allowed", "{n} 次未允许"],
  files: ["{n} {n|file|files} changed", "修改了 {n} 个文件"],
  tokens: ["{n} tokens", "{n} 词元"],
  cached: ["{n} more tokens read from the cache", "另有 {n} 词元读自缓存"],
  copy: ["Copy the answer", "复制回答"],
  error: ["The model's request failed", "模型请求失败"],
  aborted: ["Stopped", "已停止"],
  length: ["Cut off at the model's output limit", "已达到模型的输出上限"],
  interrupted: ["Interrupted here, then continued", "在此中断，随后继续"],
  compaction: ["Earlier messages were summarized", "之前的消息已被总结"],
  branch_summary: ["Summary of another branch", "另一分支的总结"],
  model: ["Switched to {name}", "已切换到 {name}"],
});

function TotalsLine({ text, model, files, hasTools, turn, end, ...spent }: Totals) {
  const tokens = spent.tokens && t("tokens", { n: count(spent.tokens) });
  return (
    <div class="totals">
      {text && <CopyButton text={text} label={t("copy")} />}
      <TurnFiles {...{ turn, files, hasTools }} />
      <span
        title={dotted(
          settled.value && dateTime(end),
          spent.cached && t("cached", { n: count(spent.cached) }),
        )}
      >
        {dotted(model, tokens, spent.cost && cost(spent.cost))}
      </span>
    </div>
  );
}

function Thinking({ row }: { row: Row & { kind: "text" | "thinking" } }) {
  const { key: id, text, growing, cutOff } = row;
  const lines = (growing ? text.slice(-400) : text.slice(0, 400)).trim().split("\n");
  const glimpse = plain(lines.at(growing ? -1 : 0) ?? "").replaceAll("**", "");
  const head = (
    <>
      {growing ? <Spinner /> : <Brain />}
      <span class="tool-name">{t("thinking")}</span>
      <span class="clip glimpse">{glimpse}</span>
    </>
  );
  return (
    <Fold id={id} head={head} openAtFirst={growing || cutOff}>
      <div class="aside">
        <Markdown text={text} growing={growing} />
      </div>
    </Fold>
  );
}

function Work({ row }: { row: Row & { kind: "work" } }) {
  const files = useSteps(row.turn)[0]?.files ?? row.files;
  const summary = dotted(
    t("calls", { n: row.calls }),
    row.failed && t("failed", { n: row.failed }),
    row.declined && t("declined", { n: row.declined }),
    files && t("files", { n: files }),
    row.ms >= 1000 && duration(row.ms),
  );
  return (
    <Fold
      id={row.key}
      head={
        <>
          <ListChecks />
          <span class="clip">{summary}</span>
        </>
      }
    />
  );
}

const WORK_ENDED = "pibus-work-ended";

const Custom = ({ name, children }: { name: string; children: ComponentChildren }) => (
  <div class="custom">
    <div class="custom-head">
      <Puzzle />
      {plain(String(name))}
    </div>
    {children}
  </div>
);

function content(row: Row) {
  const id = row.key;
  switch (row.kind) {
    case "prompt":
      return <Prompt id={id} entryId={row.ids[0]} content={row.content} at={row.at} />;
    case "text":
      return <Markdown text={row.text} growing={row.growing} />;
    case "thinking":
      return <Thinking row={row} />;
    case "tool":
      return (
        <ToolCard
          key={row.call.id}
          id={id}
          call={row.call}
          outcome={row.outcome}
          live={row.live}
          cutOff={row.cutOff}
          outputSoFar={row.outputSoFar}
        />
      );
    case "shell":
      return <ShellCard id={id} message={row.message} omitted={row.omitted} />;
    case "totals":
      return <TotalsLine {...row.totals} />;
    case "work":
      return <Work row={row} />;
    case "ending":
      if (row.reason !== "error") return <div class="divider">{t(row.reason)}</div>;
      return (
        <Callout tone="error" title={t("error")}>
          {plain(row.message ?? "")}
        </Callout>
      );
    case "model":
      return <div class="divider">{t("model", { name: row.name })}</div>;
    case "summary": {
      const label = dotted(t(row.of), row.tokens && t("tokens", { n: count(row.tokens) }));
      const Icon = row.of === "compaction" ? Layers : GitBranch;
      return (
        <Fold
          id={id}
          class="boundary"
          head={
            <>
              <Icon />
              {label}
            </>
          }
        >
          <div class="aside">
            <Markdown text={row.text ?? ""} />
          </div>
        </Fold>
      );
    }
    case "custom": {
      const { customType, content, details } = row.message;
      if (customType === "pibus-restore") return <RestoreNote {...details} />;
      if (customType === WORK_ENDED) return <EndedWork ended={details} />;
      return (
        <Custom name={customType}>
          <Drawn of={{ entryId: row.ids[0] ?? "" }}>
            <Markdown text={textOf(content)} />
          </Drawn>
          <Images images={imagesOf(content)} />
        </Custom>
      );
    }
    case "drawn":
      return (
        <Custom name={row.customType}>
          <Drawn of={{ entryId: row.ids[0] ?? "" }} />
        </Custom>
      );
    case "unknown":
      return (
        <Custom name={row.role}>
          <Markdown text={row.text} />
        </Custom>
      );
  }
}

const Content = ({ row }: { row: Row }) => content(row);

export const RowView = memo(({ row, words }: { row: Row; words: string }) => (
  <div class={`column row ${row.kind}-row${row.step ? " step" : ""}`} data-row={row.key}>
    <Guard>
      <SoughtWords.Provider value={words}>
        <Content row={row} />
      </SoughtWords.Provider>
    </Guard>
  </div>
));
