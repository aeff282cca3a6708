import { ChevronRight } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useOpen } from "../../session/view.ts";

interface Props {
  id: string;
  head: ComponentChildren;
  class?: string;
  openAtFirst?: boolean;
  /** A button at the end of the line. */
  aside?: ComponentChildren;
  /** Drawn only while open. */
  children?: ComponentChildren;
}

/** A line that opens. */
export function Fold({ id, head, openAtFirst, aside, children, ...rest }: Props) {
  const [open, toggle] = useOpen(id, openAtFirst);
  return (
    <div class={`fold ${rest.class ?? ""}`}>
      <button type="button" class="fold-head" aria-expanded={open} onClick={toggle}>
        {head}
        <ChevronRight class="chevron" />
      </button>
      {aside && <div class="fold-aside">{aside}</div>}
      {open && children}
    </div>
  );
}
