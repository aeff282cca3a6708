/** Paths that open the side panel at their place. */

import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { FileContent } from "../../protocol/generated.ts";
import type { Session } from "../../session/session.ts";
import { LocalLinks } from "../../ui/markdown/Markdown.tsx";
import { openPanel } from "../../ui/panel.ts";
import { looksLikePath, type Place, placeOf } from "./places.ts";
import { positionOf, useProject } from "./reading.ts";

const PICTURE = /\.(png|jpe?g|gif|webp)$/i;

export function openFile(session: Session, place: Place) {
  positionOf(session).value = place;
  openPanel.value = "files";
}

function Picture({ session, path, alt }: { session: Session; path: string; alt: string }) {
  const { value } = useProject<FileContent>(session, "file", { path }, 0);
  return value?.kind === "image" ? <img src={value.content} alt={alt} /> : alt;
}

/** Markdown inside links to the project's files. Relative paths start in the folder `from`. */
export function ProjectLinks(props: {
  session: Session;
  from?: string;
  children: ComponentChildren;
}) {
  const { session, from } = props;
  const { cwd } = session.project;
  const draw = useMemo(
    () => (kind: "code" | "link" | "image", target: string, shown: ComponentChildren) => {
      const isPath = cwd && (kind !== "code" || looksLikePath(target));
      const place = isPath && placeOf(target, cwd, kind === "code" ? "" : from);
      if (!place) return undefined;
      const open = () => openFile(session, place);
      return (
        <button type="button" class="path-link" title={target} onClick={open}>
          {kind === "image" && PICTURE.test(place.path) ? (
            <Picture session={session} path={place.path} alt={String(shown)} />
          ) : (
            shown
          )}
        </button>
      );
    },
    [cwd, from],
  );
  return <LocalLinks.Provider value={draw}>{props.children}</LocalLinks.Provider>;
}
