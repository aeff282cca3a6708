import { copyText } from "../../lib/browser.ts";
import { texts } from "../../lib/i18n.ts";
import type { LinkStatus } from "../../protocol/generated.ts";
import type { Session } from "../../session/session.ts";
import { Button } from "../../ui/Button.tsx";
import { closeDialog, Dialog } from "../../ui/Dialog.tsx";
import { useGet } from "../../ui/loading.tsx";
import { toast } from "../../ui/toast.tsx";
import { resumeCommand } from "./terminal.ts";

const t = texts({
  title: ["Continue in a terminal", "在终端中继续"],
  help: [
    "Run this on the project's machine. If a run is under way, the terminal takes over when it ends. This page goes on showing the session.",
    "请在项目所在的机器上运行此命令。若有运行正在进行，终端会在其结束后接管。此页面会继续显示该会话。",
  ],
  command: ["Command", "命令"],
  copy: ["Copy", "复制"],
  copied: ["Copied", "已复制"],
});

export function ContinueInTerminal({ session }: { session: Session }) {
  const { file = "", cwd = "", site } = session.target.value;
  const status = useGet<LinkStatus>("api/link", { site });
  const command = status.value ? resumeCommand(status.value.command, cwd, file) : "";
  async function copy() {
    await copyText(command);
    closeDialog();
    toast({ text: t("copied") });
  }
  return (
    <Dialog title={t("title")}>
      <div class="stack">
        <p>{t("help")}</p>
        <textarea readOnly rows={5} aria-label={t("command")} value={command} />
        <div class="buttons">
          <Button kind="primary" disabled={!command} onClick={copy}>
            {t("copy")}
          </Button>
        </div>
      </div>
    </Dialog>
  );
}
