/** Where the work in a session's folder stands. The header's chip keeps it current. */

import { signal } from "@preact/signals";
import { texts } from "../../lib/i18n.ts";
import type { Checkout } from "../../protocol/generated.ts";
import { decideTrust } from "../../session/configuration.ts";
import { perSession } from "../../session/perSession.ts";
import type { Session } from "../../session/session.ts";
import { askFirst } from "../../ui/Dialog.tsx";

const t = texts({
  title: ["Do you trust this project?", "你信任这个项目吗？"],
  text: [
    "git will run the project's hooks and filters on this computer, and pi will load its settings and extensions.",
    "git 会在这台电脑上运行项目的钩子和过滤器，pi 也会加载其设置和扩展。",
  ],
  trust: ["Trust and go on", "信任并继续"],
});

export const checkoutOf = perSession(() => signal<Checkout | undefined>(undefined));

export function onceTrusted(session: Session, act: () => unknown) {
  if (checkoutOf(session).value?.trusted) return act();
  const run = () => decideTrust(session, true).then(act);
  askFirst({ title: t("title"), text: t("text"), label: t("trust"), run });
}
