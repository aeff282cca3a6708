/** pi's `/` commands that are no entry of a menu. With those that are, the page has every one. */

import { texts } from "../../lib/i18n.ts";
import { href, navigate } from "../../lib/router.ts";
import type { Session } from "../../session/session.ts";
import type { Action } from "../../ui/action.tsx";

const t = texts({
  login: ["Sign in to a provider", "登录提供商"],
  logout: ["Sign out of a provider", "退出提供商"],
  thinking: ["Set the thinking level", "设置思考级别"],
  levels: [
    "Add a level, as in /thinking {last}. This model has: {levels}.",
    "请加上级别，例如 /thinking {last}。此模型支持：{levels}。",
  ],
  inTerminal: [
    "/{name} works only in pi's terminal interface. Open /terminal, and run pi there.",
    "/{name} 只能在 pi 的终端界面中使用。请打开 /terminal，并在其中运行 pi。",
  ],
  share: [
    "/share uploads a session, and works only in pi's terminal interface (/terminal). /export saves it as a file.",
    "/share 会上传会话，只能在 pi 的终端界面中使用（/terminal）。/export 可将会话保存为文件。",
  ],
  noAgent: ["This session has no agent to end.", "此会话没有可结束的代理。"],
});

/** Set by the app, whose own actions have such commands too. */
let appActions = (): Action[] => [];

export function offerAsCommands(actions: typeof appActions) {
  appActions = actions;
}

async function setThinking(session: Session, level = "") {
  const { levels } = await session.ask<{ levels: string[] }>({
    type: "get_available_thinking_levels",
  });
  if (levels.includes(level)) return session.ask({ type: "set_thinking_level", level });
  throw new Error(t("levels", { last: levels.at(-1) ?? "", levels: levels.join(", ") }));
}

const refused = (slash: string, refusal: string): Action => ({
  label: "",
  slash,
  refusal,
  run() {},
});

/** Each counts only if no other action has its name. */
export function otherBuiltIns(session: Session): Action[] {
  const leadingTo = (slash: "login" | "logout", address: string): Action => ({
    label: t(slash),
    slash,
    takesArgument: slash === "login",
    run: () => navigate(address),
  });
  return [
    ...appActions(),
    leadingTo("login", href("/models", { add: "subscription" })),
    leadingTo("logout", href("/models")),
    {
      label: t("thinking"),
      slash: "thinking",
      takesArgument: true,
      run: (level) => setThinking(session, level),
    },
    refused("quit", t("noAgent")),
    refused("share", t("share")),
    ...["bug", "changelog", "debug", "import", "scoped-models"].map((name) =>
      refused(name, t("inTerminal", { name })),
    ),
  ];
}
