import { texts } from "../../lib/i18n.ts";
import type { CompactionStatus } from "../../protocol/generated.ts";
import { detailsOf } from "../../session/details.ts";
import type { Session } from "../../session/session.ts";

export const phaseText = texts({
  watching: ["No summary is needed yet", "暂时不需要总结"],
  summarizing: ["Summarizing in the background", "正在后台总结"],
  cut: ["The summary was cut short, and starts again if needed", "总结被中断，必要时会重新开始"],
  ready: ["A summary is ready", "总结已就绪"],
  applied: ["The summary is in use", "总结已在使用"],
  unfit: [
    "Too much has followed the summary, so pi will compact",
    "总结之后的内容过多，将由 pi 压缩",
  ],
  failed: ["The summary failed, so pi will compact if needed", "总结失败，必要时由 pi 压缩"],
  offline: [
    "The compactor is away, so pi will compact if needed",
    "压缩服务不在线，必要时由 pi 压缩",
  ],
  off: ["Background summaries are off", "后台总结已关闭"],
  cramped: [
    "pi's own instructions and tools fill this model's window. It needs a larger one.",
    "pi 自身的指令和工具已占满此模型的上下文窗口，需要更大的窗口。",
  ],
  pi_press: ["pi-press is in charge of compaction", "压缩由 pi-press 负责"],
});

export function statusOf(session: Session) {
  const status = session.state.value.named.get("compaction") as CompactionStatus | undefined;
  const state = detailsOf(session).row.value?.state;
  // A summary in progress ends with its pi, which cannot say so.
  const gone = status?.phase === "summarizing" && (state === "stopped" || state === "interrupted");
  return gone ? { ...status, phase: "cut" as const } : status;
}
