import type { Attachment } from "../composer/attachments.ts";
import { address, request } from "../lib/http.ts";
import type { SavedPath } from "../protocol/generated.ts";
import { current } from "../session/current.ts";
import { projectOf } from "./mentions.ts";

export const MAX_UPLOAD_BYTES = 32 * 2 ** 20;

/** A file that cannot be part of a message is saved beside the agent, which is told where. */
export async function upload(file: File): Promise<Attachment> {
  const { name } = file;
  const url = address("api/uploads", { ...(current.value && projectOf(current.value)), name });
  const saved: SavedPath = await (await request(url, { method: "POST", body: file })).json();
  return { name, text: `This file is saved at ${saved.path}` };
}
