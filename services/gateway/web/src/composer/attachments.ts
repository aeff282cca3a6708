import { bytes } from "../lib/format.ts";
import { texts } from "../lib/i18n.ts";
import { MAX_UPLOAD_BYTES, upload } from "../project/upload.ts";
import type { Image } from "../protocol/generated.ts";

const t = texts({
  large: ["{name} is larger than {size}.", "{name} 超过了 {size}。"],
  many: ["A message can carry {size} of attachments.", "一条消息最多可附带 {size}。"],
});

export type Attachment = { name: string } & ({ image: Image } | { text: string });

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_IMAGE_BYTES = 20 * 2 ** 20;
/** About a quarter of a million tokens: more than most models take. */
const MAX_TEXT_BYTES = 2 ** 20;
const MAX_TOTAL_BYTES = 64 * 2 ** 20;

const sizeOf = (item: Attachment) =>
  "image" in item ? item.image.data.length * 0.75 : item.text.length;

export function base64(file: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^[^,]*,/, ""));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

export async function readAttachment(file: File, others: Attachment[]): Promise<Attachment> {
  const { name, type: mimeType, size } = file;
  const isImage = IMAGE_TYPES.includes(mimeType);
  const limit = isImage ? MAX_IMAGE_BYTES : MAX_UPLOAD_BYTES;
  if (size > limit) throw new Error(t("large", { name, size: bytes(limit) }));
  if (others.reduce((sum, item) => sum + sizeOf(item), size) > MAX_TOTAL_BYTES) {
    throw new Error(t("many", { size: bytes(MAX_TOTAL_BYTES) }));
  }
  if (isImage) return { name, image: { type: "image", mimeType, data: await base64(file) } };
  const content = new Uint8Array(await file.arrayBuffer());
  if (size > MAX_TEXT_BYTES || content.includes(0)) return upload(file);
  try {
    return { name, text: new TextDecoder("utf-8", { fatal: true }).decode(content) };
  } catch {
    return upload(file); // It is not UTF-8.
  }
}

/** Files follow the text, wrapped as pi wraps those named on its command line. */
export function compose(text: string, attachments: Attachment[]) {
  const files = attachments.flatMap((item) =>
    "text" in item
      ? [
          `<file name="${item.name.replace(/["\n]/g, "_")}">\n${item.text.replace(/\r?\n$/, "")}\n</file>`,
        ]
      : [],
  );
  return {
    message: [text, ...files].filter(Boolean).join("\n\n"),
    images: attachments.flatMap((item) => ("image" in item ? [item.image] : [])),
  };
}
