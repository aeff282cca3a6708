/** The answers to an approval beyond yes and no. */

import { Ellipsis } from "lucide-preact";
import { randomId } from "../../lib/browser.ts";
import { texts } from "../../lib/i18n.ts";
import { revealed } from "../../lib/revealed.ts";
import type { Asked } from "../../session/approval.ts";
import type { Session } from "../../session/session.ts";
import { askText } from "../../ui/Dialog.tsx";
import { Menu } from "../../ui/Menu.tsx";

const t = texts({
  more: ["Other answers", "其他回答"],
  command: ["Always allow this command in this session", "在此会话中始终允许这条命令"],
  tool: ["Always allow {tool} in this session", "在此会话中始终允许 {tool}"],
  instead: ["No, do this instead…", "不，改为这样做…"],
  insteadTitle: ["What should it do instead?", "改为怎么做？"],
  send: ["Send", "发送"],
});

interface Props {
  session: Session;
  asked: Asked;
  answer(reply: { confirmed: boolean }): void;
}

export function ApprovalAnswers({ session, asked: { toolCallId, tool, form }, answer }: Props) {
  const always = (scope: "command" | "tool") => ({
    label: t(scope, { tool: revealed(tool) }),
    async run() {
      await session.ask({ type: "allow_always", toolCallId, scope });
      answer({ confirmed: true });
    },
  });
  const instead = () => {
    const idempotencyKey = randomId();
    // Queued before the no, so that the model reads both at once.
    const save = async (message: string) => {
      await session.ask({ type: "prompt", message, streamingBehavior: "steer", idempotencyKey });
      answer({ confirmed: false });
    };
    askText({ title: t("insteadTitle"), value: "", multiline: true, label: t("send"), save });
  };
  const actions = () => [
    ...(form === "command" ? [always("command")] : []),
    always("tool"),
    { label: t("instead"), divided: true, run: instead },
  ];
  return (
    <Menu label={t("more")} placement="top-start" actions={actions}>
      <Ellipsis />
    </Menu>
  );
}
