import type { Attachment } from "../composer/attachments.ts";
import { address, request } from "../lib/http.ts";
import { texts } from "../lib/i18n.ts";
import type { SavedPath } from "../protocol/generated.ts";
import { current } from "../session/current.ts";
import { toast } from "../ui/toast.tsx";

const t = texts({ slow: ["Uploading {name}…", "正在上传 {name}…"] });

const SLOW_MS = 500;
export const MAX_UPLOAD_BYTES = 32 * 2 ** 20;

/** A file that cannot be part of a message is saved beside the agent, which is told where. */
export async function upload(file: File): Promise<Attachment> {
  const { name } = file;
  const url = address("api/uploads", { ...current.value?.project, name });
  const timer = setTimeout(() => toast({ text: t("slow", { name }) }), SLOW_MS);
  const answer = request(url, { method: "POST", body: file }).finally(() => clearTimeout(timer));
  const saved: SavedPath = await (await answer).json();
  return { name, text: `This file is saved at ${saved.path}` };
}
