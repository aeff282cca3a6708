import { useComputed } from "@preact/signals";
import {
  FilePen,
  FilePlus2,
  FileText,
  FolderSearch,
  PanelRight,
  SquareTerminal,
  Wrench,
} from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useContext, useEffect, useMemo, useRef, useState } from "preact/hooks";
import { serverNow, useNow } from "../../lib/clock.ts";
import { baseName, bytes, duration, plain, preciseDuration, within } from "../../lib/format.ts";
import { get } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { Omitted } from "../../protocol/generated.ts";
import {
  type Entry,
  imagesOf,
  messageOf,
  type ShellMessage,
  type ToolCall,
  type ToolOutput,
  textOf,
} from "../../protocol/pi.ts";
import { isDeclined, wasDeclined } from "../../session/approval.ts";
import { useView } from "../../session/view.ts";
import { type Icon, IconButton, Spinner } from "../../ui/Button.tsx";
import { report } from "../../ui/toast.tsx";
import { openFile } from "../project/links.tsx";
import { placeOf } from "../project/places.ts";
import { Drawn } from "./Drawn.tsx";
import { editLines } from "./diff.ts";
import { Fold } from "./Fold.tsx";
import { holds, SoughtWords } from "./hit.ts";
import { Output, ShowAll } from "./Output.tsx";
import { type Outcome, pathOf } from "./rows.ts";
import { Command, ToolBody } from "./ToolBody.tsx";

const t = texts({
  bash: ["Run", "运行"],
  read: ["Read", "读取"],
  write: ["Write", "写入"],
  edit: ["Edit", "编辑"],
  open: ["Open {name}", "打开 {name}"],
  exit: ["exit {code}", "退出码 {code}"],
  failed: ["failed", "失败"],
  declined: ["not allowed", "未允许"],
  waiting: ["waiting for you", "等你回应"],
  stopped: ["stopped", "已停止"],
  interrupted: ["interrupted", "已中断"],
  unfinished: ["no result", "无结果"],
  lines: ["{n} {n|line|lines}", "{n} 行"],
  private: ["hidden from the model", "模型不可见"],
});

const KNOWN = { bash: SquareTerminal, read: FileText, write: FilePlus2, edit: FilePen };
const SEARCHES = ["grep", "find", "ls"];

const Elapsed = ({ since }: { since: number }) => <span>{duration(useNow() - since)}</span>;
const Failure = ({ children }: { children: string }) => <span class="tag error">{children}</span>;

function Head(props: {
  icon: Icon;
  busy: boolean;
  name: string;
  subject: string;
  children: ComponentChildren;
}) {
  return (
    <>
      {props.busy ? <Spinner /> : <props.icon />}
      <span class="tool-name">{props.name}</span>
      <code class="clip">{plain(props.subject.slice(0, 300))}</code>
      <span class="tool-facts">{props.children}</span>
    </>
  );
}

/** A light history page has only the start of a large result. The rest is read when asked for. */
function useWhole<M>(message: M, omitted: Omitted | undefined) {
  const [whole, setWhole] = useState<M>();
  const wanting = !whole && omitted?.url.startsWith("api/session/entry?");
  const read = async () => omitted && setWhole(messageOf(await get<Entry>(omitted.url)) as M);
  const words = useContext(SoughtWords);
  useEffect(() => {
    if (wanting && words && !holds(message, words)) read().catch(report);
  }, [words]);
  const more = omitted && wanting && <ShowAll size={omitted.bytes} onClick={read} />;
  return [whole ?? message, more] as const;
}

/** While the model writes a call, its subject can be read from the unfinished JSON. */
function subjectOf(call: ToolCall): string {
  const given = call.arguments ?? {};
  const drafted = /"(?:command|path)": ?"((?:[^"\\]|\\.){0,300})/.exec(
    call.draft?.slice(0, 2000) ?? "",
  );
  const first = Object.values(given).find((value) => typeof value === "string");
  return String(given.command ?? given.pattern ?? (pathOf(call) || first) ?? drafted?.[1] ?? "");
}

/** When `waiting` last turned false, or 0. */
function useEndOf(waiting: boolean): number {
  const waited = useRef(false);
  waited.current ||= waiting;
  return useMemo(() => (waited.current ? serverNow() : 0), [waiting]);
}

interface Props {
  id: string;
  call: ToolCall;
  outcome?: Outcome;
  live: boolean;
  cutOff?: boolean;
  outputSoFar?: string;
}

export function ToolCard({ id, call, outcome, live, cutOff, outputSoFar }: Props) {
  const { session } = useView();
  const progress = useComputed(() => session.state.value.tools.get(call.id)).value;
  const running = useComputed(() => session.state.value.running).value;
  const [result, more] = useWhole(outcome?.message, outcome?.omitted);
  const output: ToolOutput | undefined =
    result ?? (outputSoFar ? { content: outputSoFar } : progress?.output);
  const end = result ?? progress?.end;
  const busy = live && running && !end && !cutOff;
  const failed = end?.isError ?? false;
  const { name, draft } = call;
  // pi announces a call before it asks about it, and runs none of a step's calls until it has asked
  // about all. So a call that has shown nothing while a question is open is held up by that.
  const asking = useComputed(() => session.state.value.dialogs.size > 0).value;
  const waiting = busy && asking && draft === undefined && !output;
  const resumedAt = useEndOf(waiting);
  const { cwd = "" } = session.target.value;
  const known = Object.hasOwn(KNOWN, name) ? (name as keyof typeof KNOWN) : null;
  const diff = useMemo(
    () =>
      name === "edit" && draft === undefined
        ? editLines(call.arguments ?? {}, output?.details)
        : [],
    [call, output],
  );
  const signs = (sign: string) => diff.filter((line) => line.sign === sign).length;
  const ending = failed ? textOf(output?.content).slice(-200) : "";
  const code = /Command exited with code (\d+)$/.exec(ending)?.[1];
  const declined = failed && (wasDeclined(output) || !!isDeclined(session, call));
  const ms = declined ? undefined : (progress?.end?.durationMs ?? outcome?.ms);
  const head = (
    <Head
      icon={known ? KNOWN[known] : SEARCHES.includes(name) ? FolderSearch : Wrench}
      busy={busy && !waiting}
      name={known ? t(known) : plain(name)}
      subject={within(subjectOf(call), cwd).replace(`cd ${cwd} && `, "")}
    >
      {draft && draft.length > 1000 && <span>{bytes(draft.length)}</span>}
      {diff.length > 0 && !failed && (
        <span>
          <ins>+{signs("+")}</ins> <del>−{signs("-")}</del>
        </span>
      )}
      {name === "write" && typeof call.arguments?.content === "string" && (
        <span>{t("lines", { n: call.arguments.content.trimEnd().split("\n").length })}</span>
      )}
      {declined && <span class="tag">{t("declined")}</span>}
      {failed && !declined && (
        <Failure>
          {code ? t("exit", { code }) : t(/aborted$/.test(ending) ? "stopped" : "failed")}
        </Failure>
      )}
      {!end && !busy && <span class="tag">{t(cutOff ? "interrupted" : "unfinished")}</span>}
      {waiting && <span class="tag warning">{t("waiting")}</span>}
      {busy && !waiting && progress?.at && <Elapsed since={Math.max(progress.at, resumedAt)} />}
      {ms !== undefined && (name === "bash" || ms >= 1000) && <span>{preciseDuration(ms)}</span>}
    </Head>
  );
  const images = imagesOf(output?.content);
  const isExtensions = !known && !SEARCHES.includes(name) && name !== "codemode";
  const telling =
    ["bash", "edit", "codemode"].includes(name) || isExtensions || failed || images.length > 0;
  const body = (
    <>
      <ToolBody call={call} output={output} failed={failed} diff={diff} />
      {more}
    </>
  );
  const place = known && known !== "bash" && end && !failed && placeOf(pathOf(call), cwd);
  const line = Number(output?.details?.firstChangedLine ?? call.arguments?.offset) || undefined;
  const aside = place && (
    <IconButton
      class="small"
      icon={PanelRight}
      label={t("open", { name: plain(baseName(place.path)) })}
      onClick={() => openFile(session, { ...place, line })}
    />
  );
  return (
    <Fold id={id} class="tool" head={head} aside={aside} openAtFirst={cutOff || (live && telling)}>
      {draft === undefined && (
        <div class="tool-body">
          {isExtensions && !images.length ? (
            <Drawn of={{ toolCallId: call.id }} version={output}>
              {body}
            </Drawn>
          ) : (
            body
          )}
        </div>
      )}
    </Fold>
  );
}

/** A command that the user ran with `!`. `since` is set while it runs. */
export function ShellCard(props: {
  id: string;
  message: Omit<ShellMessage, "role">;
  omitted?: Omitted;
  since?: number;
}) {
  const [{ command, output, exitCode, cancelled, excludeFromContext }, more] = useWhole(
    props.message,
    props.omitted,
  );
  const { since } = props;
  const head = (
    <Head
      icon={SquareTerminal}
      busy={!!since}
      name={excludeFromContext ? "!!" : "!"}
      subject={command}
    >
      {excludeFromContext && <span class="tag">{t("private")}</span>}
      {cancelled ? (
        <Failure>{t("stopped")}</Failure>
      ) : (
        !!exitCode && <Failure>{t("exit", { code: exitCode })}</Failure>
      )}
      {since && <Elapsed since={since} />}
    </Head>
  );
  return (
    <Fold id={props.id} class="tool" head={head} openAtFirst>
      <div class="tool-body">
        <Command command={command} />
        <Output text={output ?? ""} tail />
        {more}
      </div>
    </Fold>
  );
}
