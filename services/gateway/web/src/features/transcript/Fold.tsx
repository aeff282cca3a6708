import { ChevronRight } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useOpen } from "../../session/view.ts";

interface Props {
  id: string;
  head: ComponentChildren;
  class?: string;
  openAtFirst?: boolean;
  /** Drawn only while open. */
  children?: ComponentChildren;
}

/** A line that opens. */
export function Fold({ id, head, openAtFirst, children, ...rest }: Props) {
  const [open, toggle] = useOpen(id, openAtFirst);
  return (
    <div class={`fold ${rest.class ?? ""}`}>
      <button type="button" class="fold-head" aria-expanded={open} onClick={toggle}>
        {head}
        <ChevronRight class="chevron" />
      </button>
      {open && children}
    </div>
  );
}
