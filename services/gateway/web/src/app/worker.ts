/** The service worker, which lets the page open with no connection. It needs https or localhost. */

import { rowHref } from "../features/sidebar/rowActions.ts";
import { texts } from "../lib/i18n.ts";
import { href, navigate } from "../lib/router.ts";
import { connected } from "../session/server.ts";
import { toast } from "../ui/toast.tsx";

const t = texts({
  updated: ["pibus was updated.", "pibus 已更新。"],
  reload: ["Reload", "刷新"],
});

/** The page came from the last build's files. Reloading must not take away what is being done. */
function takeUpdate() {
  const run = async () => location.reload();
  if (navigator.userActivation.hasBeenActive) {
    toast({ text: t("updated"), action: { label: t("reload"), run } });
  } else run();
}

export function watchWorker() {
  const workers = navigator.serviceWorker as ServiceWorkerContainer | undefined;
  if (!workers) return;
  workers.oncontrollerchange = takeUpdate;
  workers.onmessage = ({ data }) => {
    if (data.reload) location.reload();
    else navigate(data.show.file ? rowHref(data.show) : href("/agents"));
  };
  // At each connection, because an update restarts the server.
  const install = async () => (await workers.register("sw.js"))?.update();
  connected.subscribe((is) => is && install().catch(console.warn));
}
