import { useComputed } from "@preact/signals";
import { FilePen, FilePlus2, FileText, FolderSearch, SquareTerminal, Wrench } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { useNow } from "../lib/clock.ts";
import { bytes, duration, plain, preciseDuration, within } from "../lib/format.ts";
import { get } from "../lib/http.ts";
import { texts } from "../lib/i18n.ts";
import { Code, languageOf } from "../markdown/Code.tsx";
import type { Omitted } from "../protocol/generated.ts";
import {
  type Entry,
  imagesOf,
  messageOf,
  type ShellMessage,
  type ToolCall,
  type ToolOutput,
  textOf,
} from "../protocol/pi.ts";
import { CopyButton, type Icon, Spinner } from "../ui/Button.tsx";
import { DiffView } from "./DiffView.tsx";
import { editLines } from "./diff.ts";
import { Fold } from "./Fold.tsx";
import { Images } from "./Images.tsx";
import { Output, ShowAll } from "./Output.tsx";
import { type Outcome, pathOf } from "./rows.ts";
import { useView } from "./view.ts";

const t = texts({
  bash: ["Run", "运行"],
  read: ["Read", "读取"],
  write: ["Write", "写入"],
  edit: ["Edit", "编辑"],
  exit: ["exit {code}", "退出码 {code}"],
  failed: ["failed", "失败"],
  stopped: ["stopped", "已停止"],
  unfinished: ["no result", "无结果"],
  lines: ["{n} {n|line|lines}", "{n} 行"],
  private: ["hidden from the model", "模型不可见"],
  copy: ["Copy the command", "复制命令"],
});

const KNOWN = { bash: SquareTerminal, read: FileText, write: FilePlus2, edit: FilePen };
const SEARCHES = ["grep", "find", "ls"];
const COMMAND_FITS_CHARS = 60;
const MAX_CODE_CHARS = 60_000;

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
  const more = omitted && wanting && (
    <ShowAll
      size={omitted.bytes}
      onClick={async () => setWhole(messageOf(await get<Entry>(omitted.url)) as M)}
    />
  );
  return [whole ?? message, more] as const;
}

function Command({ command }: { command: string }) {
  if (command.length <= COMMAND_FITS_CHARS && !command.includes("\n")) return null;
  return (
    <div class="tool-command">
      <Code code={plain(command)} language="bash" />
      <CopyButton text={command} label={t("copy")} />
    </div>
  );
}

const Source = ({ text, language }: { text: string; language: string }) =>
  text.length > MAX_CODE_CHARS ? (
    <Output text={text} />
  ) : (
    <Code code={plain(text).trimEnd()} language={language} />
  );

/** While the model writes a call, its subject can be read from the unfinished JSON. */
function subjectOf(call: ToolCall): string {
  const given = call.arguments ?? {};
  const drafted = /"(?:command|path)": ?"((?:[^"\\]|\\.){0,300})/.exec(
    call.draft?.slice(0, 2000) ?? "",
  );
  const first = Object.values(given).find((value) => typeof value === "string");
  return String(given.command ?? given.pattern ?? (pathOf(call) || first) ?? drafted?.[1] ?? "");
}

function Body({
  call,
  output,
  failed,
  diff,
}: {
  call: ToolCall;
  output?: ToolOutput;
  failed: boolean;
  diff: ReturnType<typeof editLines>;
}) {
  const given = call.arguments ?? {};
  const text = textOf(output?.content);
  const images = imagesOf(output?.content);
  const language = languageOf(pathOf(call));
  const error = failed && <Output text={text} />;
  switch (call.name) {
    case "bash":
      return [
        <Command key="in" command={String(given.command ?? "")} />,
        <Output key="out" text={text} tail />,
      ];
    case "read":
      return images.length ? (
        <Images images={images} />
      ) : (
        error || (text && <Source text={text} language={language} />)
      );
    case "write":
      return (
        <>
          {error}
          <Source text={String(given.content ?? "")} language={language} />
        </>
      );
    case "edit":
      return (
        <>
          {error}
          <DiffView lines={diff} />
        </>
      );
    default:
      return (
        <>
          {Object.keys(given).length > 0 && (
            <Source text={JSON.stringify(given, null, 2)} language="json" />
          )}
          <Output text={text} />
          <Images images={images} />
        </>
      );
  }
}

interface Props {
  id: string;
  call: ToolCall;
  outcome?: Outcome;
  live: boolean;
}

export function ToolCard({ id, call, outcome, live }: Props) {
  const { session } = useView();
  const progress = useComputed(() => session.state.value.tools.get(call.id)).value;
  const running = useComputed(() => session.state.value.running).value;
  const [result, more] = useWhole(outcome?.message, outcome?.omitted);
  const output = result ?? progress?.output;
  const end = result ?? progress?.end;
  const busy = live && running && !end;
  const failed = end?.isError ?? false;
  const { name, draft } = call;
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
  const ms = progress?.end?.durationMs ?? outcome?.ms;
  const head = (
    <Head
      icon={known ? KNOWN[known] : SEARCHES.includes(name) ? FolderSearch : Wrench}
      busy={busy}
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
      {failed && (
        <Failure>
          {code ? t("exit", { code }) : t(/aborted$/.test(ending) ? "stopped" : "failed")}
        </Failure>
      )}
      {!end && !busy && <span class="tag">{t("unfinished")}</span>}
      {busy && progress?.at && <Elapsed since={progress.at} />}
      {ms !== undefined && (name === "bash" || ms >= 1000) && <span>{preciseDuration(ms)}</span>}
    </Head>
  );
  const telling =
    name === "bash" || name === "edit" || failed || imagesOf(output?.content).length > 0;
  return (
    <Fold id={id} class="tool" head={head} openAtFirst={live && telling}>
      {draft === undefined && (
        <div class="tool-body">
          <Body call={call} output={output} failed={failed} diff={diff} />
          {more}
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
