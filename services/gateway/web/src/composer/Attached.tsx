/** Taking files into a draft, and the row that shows them. */

import { FileText, X } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { texts } from "../lib/i18n.ts";
import { sourceOf } from "../transcript/Images.tsx";
import { IconButton } from "../ui/Button.tsx";
import { report } from "../ui/toast.tsx";
import { readAttachment } from "./attachments.ts";
import type { Draft } from "./drafts.ts";

const t = texts({
  image: ["Image", "图片"],
  remove: ["Remove {name}", "移除 {name}"],
});

export async function attachFiles(draft: Draft, files: Iterable<File>) {
  for (const file of [...files]) {
    await readAttachment(file, draft.attachments.value).then(
      (added) => draft.attach([...draft.attachments.value, added]),
      report,
    );
  }
}

/** Files can be dropped anywhere on the page. True while some are held over it. */
export function useDrop(draft: Draft): boolean {
  const [over, setOver] = useState(false);
  useEffect(() => {
    const listeners = new AbortController();
    const handle = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setOver(event.type === "dragover");
      if (event.type === "drop") attachFiles(draft, event.dataTransfer.files);
    };
    for (const type of ["dragover", "dragleave", "drop"] as const) {
      addEventListener(type, handle, { signal: listeners.signal });
    }
    return () => listeners.abort();
  }, []);
  return over;
}

export function Attached({ draft }: { draft: Draft }) {
  const all = draft.attachments.value;
  if (!all.length) return null;
  return (
    <ul class="attachments">
      {all.map((item) => {
        const name = item.name || t("image");
        const remove = () => draft.attach(all.filter((other) => other !== item));
        return (
          <li key={item}>
            {"image" in item ? <img src={sourceOf(item.image)} alt="" /> : <FileText />}
            <span class="clip">{name}</span>
            <IconButton class="small" icon={X} label={t("remove", { name })} onClick={remove} />
          </li>
        );
      })}
    </ul>
  );
}
