import { bytes } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import type { Attachment } from "../../session/message.ts";
import { toast } from "../../ui/toast.tsx";
import { MAX_UPLOAD_BYTES, upload } from "./upload.ts";

const t = texts({
  large: ["{name} is larger than {size}.", "{name} 超过了 {size}。"],
  opaque: [
    "{name} is not UTF-8 or UTF-16 text, so the agent gets the path of a copy.",
    "{name} 不是 UTF-8 或 UTF-16 文本，代理将收到其副本的路径。",
  ],
  long: [
    "{name} is larger than {size}, so the agent gets the path of a copy.",
    "{name} 超过了 {size}，代理将收到其副本的路径。",
  ],
  many: ["A message can carry {size} of attachments.", "一条消息最多可附带 {size}。"],
});

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_IMAGE_BYTES = 20 * 2 ** 20;
/** About a quarter of a million tokens: more than most models take. */
const MAX_TEXT_BYTES = 2 ** 20;
const MAX_TOTAL_BYTES = 64 * 2 ** 20;

const sizeOf = (item: Attachment) =>
  "image" in item ? item.image.data.length * 0.75 : item.text.length;

function read(file: Blob, as: "readAsText" | "readAsDataURL"): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader[as](file);
  });
}

const base64 = async (file: Blob) => (await read(file, "readAsDataURL")).replace(/^[^,]*,/, "");

export async function readAttachment(
  file: File,
  others: Attachment[],
  signal: AbortSignal,
): Promise<Attachment> {
  const { name, type: mimeType, size } = file;
  const isImage = IMAGE_TYPES.includes(mimeType);
  const limit = isImage ? MAX_IMAGE_BYTES : MAX_UPLOAD_BYTES;
  if (size > limit) throw new Error(t("large", { name, size: bytes(limit) }));
  if (others.reduce((sum, item) => sum + sizeOf(item), size) > MAX_TOTAL_BYTES) {
    throw new Error(t("many", { size: bytes(MAX_TOTAL_BYTES) }));
  }
  if (isImage) return { name, image: { type: "image", mimeType, data: await base64(file) } };
  // Unlike `file.text()`, a FileReader honours the byte order mark of UTF-16.
  const text = size > MAX_TEXT_BYTES ? null : await read(file, "readAsText");
  if (text !== null && !/[\0\ufffd]/.test(text)) return { name, text: text.replace(/\r\n/g, "\n") };
  const copy = await upload(file, signal);
  toast({ text: t(text === null ? "long" : "opaque", { name, size: bytes(MAX_TEXT_BYTES) }) });
  return copy;
}
