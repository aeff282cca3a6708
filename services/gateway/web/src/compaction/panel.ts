import { ChartArea } from "lucide-preact";
import type { Panel } from "../chat/slots.ts";
import { lazy } from "../lib/async.tsx";
import { texts } from "../lib/i18n.ts";

const t = texts({ label: ["Context use", "上下文用量"] });

export const contextPanel: Panel = {
  id: "context-use",
  icon: ChartArea,
  label: () => t("label"),
  content: lazy(async () => (await import("./ContextPanel.tsx")).ContextPanel),
};
