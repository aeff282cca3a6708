import { texts } from "../lib/i18n.ts";
import type { ImageBlock } from "../protocol/pi.ts";
import { Dialog, openDialog } from "./Dialog.tsx";

const t = texts({ image: ["Image", "图片"], enlarge: ["Enlarge the image", "放大图片"] });

export function sourceOf({ url, mimeType, data }: ImageBlock) {
  // A session file could name any address here; only the indexer's own are followed.
  return !data && url?.startsWith("api/session/image?") ? url : `data:${mimeType};base64,${data}`;
}

const Enlarged = ({ source }: { source: string }) => (
  <Dialog title={t("image")} kind="wide">
    <img class="enlarged" src={source} alt={t("image")} />
  </Dialog>
);

export function Images({ images }: { images: ImageBlock[] }) {
  if (!images.length) return null;
  return (
    <div class="images">
      {images.map(sourceOf).map((source, index) => (
        <button key={index} type="button" onClick={() => openDialog(Enlarged, { source })}>
          <img src={source} alt={t("enlarge")} loading="lazy" decoding="async" />
        </button>
      ))}
    </div>
  );
}
