import { signal } from "@preact/signals";
import { post } from "../lib/http.ts";
import { current } from "./current.ts";
import { detailsOf } from "./details.ts";
import { onNotice, retryLater } from "./server.ts";
import type { Session } from "./session.ts";

/** Grows when any device changes the models or a project's trust. */
export const configuration = signal(0);

export async function decideTrust({ project }: Session, trusted: boolean) {
  await post("api/project/trust", { ...project, trusted });
  configuration.value++;
}

export function watchConfiguration() {
  onNotice((notice) => {
    if (notice.type !== "config_changed") return;
    configuration.value++;
    const details = current.value && detailsOf(current.value);
    details?.forgetCommands();
    if (details?.models.value) details.loadModels().then(details.loadSettings).catch(retryLater);
  });
}
