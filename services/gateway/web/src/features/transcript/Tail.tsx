/** What stands below the last message: the run's state, shell commands and notices. */

import { useSignal } from "@preact/signals";
import { Play, X } from "lucide-preact";
import { useNow } from "../../lib/clock.ts";
import { duration, plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { isCompacting, isPrompt, openInterruption, stillHolds } from "../../session/facts.ts";
import type { Session } from "../../session/session.ts";
import type { State } from "../../session/state.ts";
import { statusName } from "../../session/statusName.ts";
import { underway } from "../../session/underway.ts";
import { useView } from "../../session/view.ts";
import { Button, IconButton } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { EndedWork } from "./EndedWork.tsx";
import { ShellCard } from "./ToolCard.tsx";
import { TurnFiles, useSteps } from "./TurnFiles.tsx";

const t = texts({
  stalled: [
    "Nothing is arriving from the server. The run may be going on; the page will catch up.",
    "没有收到服务器的数据。运行可能仍在继续，页面稍后会自动同步。",
  ],
  asking: ["Waiting for the model", "等待模型回应"],
  silent: ["Nothing from the model for {time}", "模型已 {time} 没有回应"],
  compacting: ["Summarizing earlier messages · {time}", "正在总结之前的消息 · {time}"],
  compactionFailed: ["The summary failed", "总结失败"],
  retry: [
    "Retrying, attempt {attempt} of {maxAttempts}",
    "正在重试，第 {attempt} 次，共 {maxAttempts} 次",
  ],
  retryIn: ["in {time}", "{time} 后"],
  crash: ["pi ended unexpectedly.", "pi 意外退出。"],
  runner_lost: ["The service that ran pi was lost.", "运行 pi 的服务已中止。"],
  shutdown: ["pibus was shut down during the run.", "pibus 在运行期间被关闭。"],
  lifetime: ["The agent reached its time limit.", "代理已达到运行时限。"],
  stopped: ["The agent was ended.", "代理已被结束。"],
  idle: ["The agent was ended to free memory.", "代理因释放内存而被结束。"],
  moved: ["pi left for another session during the run.", "pi 在运行期间切换到了另一个会话。"],
  terminal: ["The terminal was closed during the run.", "终端在运行期间被关闭。"],
  handover: ["A terminal took the session over.", "终端接管了此会话。"],
  resume: ["Continue", "继续"],
  dismiss: ["Dismiss", "关闭"],
});

/** Longer than it takes to notice a stalled link, so that the model is not blamed for that. */
const SILENCE_MS = 4000;

function Activity({ session, state }: { session: Session; state: State }) {
  const now = useNow();
  const { compaction, turnAt, tools, running, partial } = state;
  const retry = state.retry ?? state.summaryRetry;
  const wait = state.retry ? state.retry.at + state.retry.delayMs - now : 0;
  const last = state.entries.at(-1);
  const quiet =
    now - Math.max(turnAt ?? now, session.heardAt, last ? Date.parse(last.timestamp) : 0);
  let text = statusName(running ? "working" : "starting");
  if (session.stalled.value) text = t("stalled");
  else if (compaction && "at" in compaction)
    text = t("compacting", { time: duration(now - compaction.at) });
  else if (running && !tools.size && quiet >= SILENCE_MS && wait <= 0)
    text = t("silent", { time: duration(quiet) });
  else if (running && !tools.size && !partial?.length) text = t("asking");
  return (
    <>
      {retry && (
        <Callout
          tone="warning"
          title={`${t("retry", { attempt: retry.attempt, maxAttempts: retry.maxAttempts })} ${wait > 0 ? t("retryIn", { time: duration(wait + 999) }) : ""}`}
        >
          {plain(retry.errorMessage)}
        </Callout>
      )}
      <div class="activity">
        <span class={session.stalled.value ? "dot stalled" : "dot working"} />
        {text}
      </div>
    </>
  );
}

/** An interrupted turn has no totals yet, and its half-made changes are the ones to look at. */
function FilesSoFar({ turn }: { turn?: string }) {
  if (!useSteps(turn).length) return null;
  return (
    <div class="totals">
      <TurnFiles turn={turn} files={[]} hasTools />
    </div>
  );
}

function Live({ session }: { session: Session }) {
  const state = session.state.value;
  const dismissed = useSignal<object[]>([]);
  const interruption = openInterruption(state);
  const { compaction } = state;
  const pending = underway(session).length > 0;
  const active = state.running || isCompacting(state) || pending;
  const heard = session.connection.value === "live" && !state.outage;
  const dismiss = (item: object) => (
    <IconButton
      class="small"
      icon={X}
      label={t("dismiss")}
      onClick={() => {
        dismissed.value = [...dismissed.value, item];
      }}
    />
  );
  return (
    <>
      {[...state.shells].map(([id, { result, at, ...shell }]) => (
        <ShellCard
          key={id}
          id={id}
          message={{ ...shell, ...result }}
          since={result ? undefined : at}
        />
      ))}
      {state.notices.map(
        (notice) =>
          stillHolds(notice, state) &&
          !dismissed.value.includes(notice) && (
            <Callout key={notice} tone={notice.level} actions={dismiss(notice)}>
              {plain(notice.message)}
            </Callout>
          ),
      )}
      {compaction && "error" in compaction && !dismissed.value.includes(compaction) && (
        <Callout tone="error" title={t("compactionFailed")} actions={dismiss(compaction)}>
          {plain(compaction.error.replace(/^Compaction failed: /, ""))}
        </Callout>
      )}
      <EndedWork ended={state.named.get("ended_work")} />
      {interruption && !pending && <FilesSoFar turn={state.entries.findLast(isPrompt)?.id} />}
      {interruption && !pending && (
        <Callout
          tone="warning"
          title={statusName("interrupted")}
          actions={
            <Button kind="primary" icon={Play} onClick={() => session.ask({ type: "resume" })}>
              {t("resume")}
            </Button>
          }
        >
          {t(interruption.reason)}{" "}
          {interruption.reason === "crash" && plain(interruption.error ?? "")}
        </Callout>
      )}
      {active && heard && !state.dialogs.size && <Activity session={session} state={state} />}
    </>
  );
}

export function Tail() {
  const { session, away } = useView();
  return <div class="column tail">{!away.value && <Live session={session} />}</div>;
}
