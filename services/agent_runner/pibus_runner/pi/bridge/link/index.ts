// The bridge inside a terminal's pi.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { openChannel, statusRecord } from "../channel.ts";
import { features } from "../features.ts";
import { guardWrites, onBind, watchTerminal } from "../internals.ts";
import { Link } from "./link.ts";

// pi loads the bridge anew for each session and at each reload, and this has to outlast that.
const shared = globalThis as { pibusLink?: Link };

export default function linked(pi: ExtensionAPI): void {
  shared.pibusLink ??= new Link();
  const link = shared.pibusLink;
  watchTerminal();
  onBind("link", (session, ui) => link.bind(session, ui));

  const channel = openChannel({
    attached: () => link.state === "writer",
    send(_ctx, text, event) {
      if (event === "attached") link.attached();
      link.send(statusRecord(text));
    },
    listen(handler) {
      link.onCall = handler;
    },
  });
  link.listCommands = () => pi.getCommands();
  channel.serve("claim", () => {});
  channel.serve("show_status", (text: string | null) => link.show(text));
  channel.serve("show_notice", (text: string, ctx) => ctx.ui.notify(text));

  pi.on("session_start", (_event, ctx) => {
    link.leaving = false;
    guardWrites(ctx, "go on", (cause) => channel.report(ctx, "save_failed", cause));
  });
  pi.on("session_shutdown", () => {
    link.leaving = true;
  });
  pi.on("input", (event) => (link.holds(event) ? { action: "handled" } : undefined));
  pi.on("user_bash", () => {
    if (link.mustWait() && link.state === "waiting") {
      throw new Error("The session is in use elsewhere. Run the command again in a moment.");
    }
    return undefined;
  });
  features(pi, channel);
}
