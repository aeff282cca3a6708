import { address, reasonOf, request } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { SavedPath } from "../../protocol/generated.ts";
import { current } from "../../session/current.ts";

const t = texts({ failed: ["{name} was not attached. {reason}", "{name} 未能添加。{reason}"] });

export const MAX_UPLOAD_BYTES = 32 * 2 ** 20;

/** A file that cannot be part of a message is saved beside the agent, which is told where. */
export async function upload(file: File, signal: AbortSignal) {
  const { name } = file;
  const url = address("api/uploads", { ...current.value?.project, name });
  const answer = await request(url, { method: "POST", body: file, signal }).catch((error) => {
    throw new Error(t("failed", { name, reason: reasonOf(error) }));
  });
  const saved: SavedPath = await answer.json();
  return { name, text: `This file is saved at ${saved.path}` };
}
