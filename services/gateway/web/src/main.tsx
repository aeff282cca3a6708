import "./styles.css";
import { render } from "preact";
import { App } from "./app/App.tsx";
import { allActions } from "./app/actions.ts";
import { watchCopies } from "./app/offline.tsx";
import { linkProblem, SignIn, tokenIn } from "./app/SignIn.tsx";
import { watchSignOut } from "./app/signOut.ts";
import { watchWorker } from "./app/worker.ts";
import { watchAttention } from "./features/attention/attention.tsx";
import { watchNotifications } from "./features/attention/notifications.ts";
import { saveDraftsOnReconnect } from "./features/composer/sharedDrafts.ts";
import { drawFirst } from "./lib/firstScreen.ts";
import { isRefusal, post, reasonOf, signedOut } from "./lib/http.ts";
import { navigate } from "./lib/router.ts";
import { watchConfiguration } from "./session/configuration.ts";
import { current, followAddress } from "./session/current.ts";
import { watchLists } from "./session/lists.ts";
import { watchServer } from "./session/server.ts";
import { perform } from "./ui/action.tsx";
import { applyLook, sidebarOpen } from "./ui/appearance.ts";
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
const root = document.getElementById("app") as HTMLElement;

async function start() {
  watchSignOut();
  followAddress();
  const session = current.value;
  const draw = () => render(<App />, root);
  await drawFirst(draw, session?.query.file && !sidebarOpen.value ? session.loaded : null);
  watchServer();
  watchCopies();
  watchLists();
  watchAttention();
  watchConfiguration();
  watchNotifications();
  watchWorker();
  saveDraftsOnReconnect();
  // Nearly every answer has code, and loading this in the middle of one would make it stutter.
  setTimeout(highlighter, 1000);
}

// A link that is opened in a tab which shows the page already changes only the fragment.
addEventListener("hashchange", () => tokenIn(location.href) === null || location.reload());

const token = tokenIn(location.href);
if (token === null) start();
else {
  const isCode = location.hash.startsWith("#pair=");
  navigate(location.pathname, { replace: true });
  post("api/sign-in", { token, fromLink: true }).then(start, (error) => {
    if (isRefusal(error, "unauthorized")) {
      if (isCode) linkProblem.value = reasonOf(error);
      return start(); // An old link. The browser may be signed in.
    }
    // Links have a limit of their own, which says nothing about the form.
    if (!isRefusal(error, "too_many")) linkProblem.value = reasonOf(error);
    render(<SignIn token={token} />, root);
  });
}
