import "./styles.css";
import { render } from "preact";
import { App } from "./app/App.tsx";
import { allActions } from "./app/actions.ts";
import { watchAttention } from "./features/attention/attention.tsx";
import { watchNotifications } from "./features/attention/notifications.ts";
import { saveDraftsOnReconnect } from "./features/composer/sharedDrafts.ts";
import { signedOut } from "./lib/http.ts";
import { watchConfiguration } from "./session/configuration.ts";
import { followAddress } from "./session/current.ts";
import { watchLists } from "./session/lists.ts";
import { watchServer } from "./session/server.ts";
import { perform } from "./ui/action.tsx";
import { applyLook } from "./ui/appearance.ts";
import { logError } from "./ui/Guard.tsx";
import { highlighter } from "./ui/markdown/Code.tsx";

addEventListener("error", ({ error }) => error && logError(error));
addEventListener("unhandledrejection", ({ reason }) => logError(reason));

addEventListener("keydown", (event) => {
  if (!(event.metaKey || event.ctrlKey) || event.altKey || signedOut.value) return;
  const keys = `Mod+${event.shiftKey ? "Shift+" : ""}${event.key.toUpperCase()}`;
  const action = allActions().find((candidate) => candidate.keys === keys);
  if (!action) return;
  event.preventDefault();
  perform(action);
});

applyLook();
followAddress();
watchServer();
watchLists();
watchAttention();
watchConfiguration();
watchNotifications();
saveDraftsOnReconnect();
render(<App />, document.getElementById("app") as HTMLElement);
// Nearly every answer has code, and loading this in the middle of one would make it stutter.
setTimeout(highlighter, 1000);
