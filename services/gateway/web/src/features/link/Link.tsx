/** A session and a terminal's pi: following it, offering the link, and the way there. */

import { useComputed, useSignal } from "@preact/signals";
import { SquareTerminal } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { narrow } from "../../lib/browser.ts";
import { serverNow } from "../../lib/clock.ts";
import { address, post } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { navigate, sessionHref } from "../../lib/router.ts";
import type { LinkStatus } from "../../protocol/generated.ts";
import type { Session } from "../../session/session.ts";
import { useOpen } from "../../session/view.ts";
import { Button } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { useGet } from "../../ui/loading.tsx";
import { toast } from "../../ui/toast.tsx";
import { draftOf } from "../composer/drafts.ts";
import { inTerminal, seemsMidRun } from "./terminal.ts";

const t = texts({
  tag: ["In a terminal", "在终端中"],
  midRun: ["A terminal seems to be working in this session", "似乎有终端正在此会话中工作"],
  branches: [
    "That pi is not linked. A message sent now starts a second pi, and the session branches.",
    "该 pi 尚未连接。现在发送消息会启动第二个 pi，会话将产生分支。",
  ],
  offer: [
    "With the link, you can follow and steer a terminal's pi from any device.",
    "安装连接扩展后，你可以在任何设备上查看并引导终端中的 pi。",
  ],
  panel: ["An extension's panel is open in the terminal.", "终端中打开了扩展面板。"],
  install: ["Install the link", "安装连接扩展"],
  installed: [
    "The link is installed. Each pi that you start from now on is linked.",
    "连接扩展已安装。此后启动的每个 pi 都会自动连接。",
  ],
  dismiss: ["Not now", "暂不"],
});

export function TerminalTag({ session }: { session: Session }) {
  const shown = useComputed(() => inTerminal(session.state.value)).value;
  if (!shown) return null;
  // A phone's bar has no room for the words beside the branch and the status.
  return narrow.value ? (
    <SquareTerminal class="terminal-mark" role="img" aria-label={t("tag")} />
  ) : (
    <span class="tag">{t("tag")}</span>
  );
}

export function LinkBanner({ session }: { session: Session }) {
  const { site } = session.target.value;
  const midRun = useComputed(() => seemsMidRun(session.state.value, serverNow())).value;
  const inPanel = useComputed(() => session.state.value.named.get("terminal_panel")).value;
  const written = useSignal(false);
  const [offered, decline] = useOpen("link", true);
  const seen = (midRun || written.value) && offered;
  const status = useGet<LinkStatus>(seen && "api/link", { site });

  useEffect(
    () =>
      session.listen((record) => {
        if (record.type !== "message_end" && record.type !== "session_switched") return;
        if (session.connection.peek() !== "live") return;
        session.draw();
        const state = session.state.peek();
        if (record.type === "message_end") written.value = !state.hasAgent;
        // Unless that would take the user away from what they are writing.
        else if (inTerminal(state) && !draftOf(session).text.peek()) {
          navigate(sessionHref({ file: record.file, site }));
        }
      }),
    [session],
  );

  async function install() {
    await post(address("api/link", { site }));
    decline();
    toast({ text: t("installed") });
  }

  if (inPanel) return <Callout>{t("panel")}</Callout>;
  const offers = seen && status.value?.installed === false;
  const actions = offers && (
    <>
      <Button onClick={decline}>{t("dismiss")}</Button>
      <Button kind="primary" onClick={install}>
        {t("install")}
      </Button>
    </>
  );
  if (!midRun) return offers ? <Callout actions={actions}>{t("offer")}</Callout> : null;
  return (
    <Callout tone="warning" title={t("midRun")} actions={actions}>
      {t("branches")} {offers && t("offer")}
    </Callout>
  );
}
