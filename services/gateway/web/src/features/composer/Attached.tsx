/** Taking files into a draft, and the row that shows them. */

import { FileText, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { texts } from "../../lib/i18n.ts";
import type { Attachment } from "../../session/message.ts";
import { IconButton, Spinner } from "../../ui/Button.tsx";
import { sourceOf } from "../../ui/Images.tsx";
import { arrivingIn, attachFiles } from "./arrivals.ts";
import type { Draft } from "./drafts.ts";

const t = texts({
  image: ["Image", "图片"],
  remove: ["Remove {name}", "移除 {name}"],
});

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

function Chip({
  name,
  remove,
  children,
}: {
  name: string;
  remove(): void;
  children: ComponentChildren;
}) {
  return (
    <li>
      {children}
      <span class="clip">{name}</span>
      <IconButton class="small" icon={X} label={t("remove", { name })} onClick={remove} />
    </li>
  );
}

export function Attached({ draft }: { draft: Draft }) {
  const all = draft.attachments.value;
  const arriving = arrivingIn(draft);
  if (!all.length && !arriving.length) return null;
  const without = (item: Attachment) => all.filter((other) => other !== item);
  return (
    <ul class="attachments" aria-busy={arriving.length > 0}>
      {all.map((item) => (
        <Chip key={item} name={item.name || t("image")} remove={() => draft.attach(without(item))}>
          {"image" in item ? <img src={sourceOf(item.image)} alt="" /> : <FileText />}
        </Chip>
      ))}
      {arriving.map((arrival) => (
        <Chip key={arrival} name={arrival.name} remove={() => arrival.cancel()}>
          <Spinner />
        </Chip>
      ))}
    </ul>
  );
}
