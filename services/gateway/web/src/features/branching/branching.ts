/** Moving in a session's tree, and making new sessions from it. */

import { request } from "../../lib/http.ts";
import { navigate, sessionHref } from "../../lib/router.ts";
import { imagesOf, messageOf } from "../../protocol/pi.ts";
import type { Command } from "../../session/commands.ts";
import { current } from "../../session/current.ts";
import type { Session } from "../../session/session.ts";
import { viewOf } from "../../session/view.ts";
import { sourceOf } from "../../ui/Images.tsx";
import { base64 } from "../composer/attachments.ts";
import { draftOf } from "../composer/drafts.ts";

interface Moved {
  sessionFile?: string;
  text?: string;
  cancelled?: boolean;
}

/** A prompt's images, which pi does not hand back with its text. */
function imagesAt(session: Session, entryId: string) {
  const entry = viewOf(session).entries.value.find(({ id }) => id === entryId);
  const message = entry && messageOf(entry);
  const images = message?.role === "user" ? imagesOf(message.content) : [];
  return Promise.all(
    images.map(async (image) => {
      if (image.data) return image;
      const blob = await (await request(sourceOf(image))).blob();
      return { ...image, url: undefined, data: await base64(blob) };
    }),
  );
}

/** Run a command that makes another session, and open that. */
export async function moveTo(session: Session, command: Command) {
  const moved = await session.ask<Moved>(command);
  if (moved.cancelled || !moved.sessionFile) return null;
  navigate(sessionHref({ file: moved.sessionFile, site: session.target.value.site }));
  return current.value && { opened: current.value, text: moved.text };
}

export async function fork(session: Session, entryId: string) {
  const images = await imagesAt(session, entryId);
  const moved = await moveTo(session, { type: "fork", entryId });
  if (moved) draftOf(moved.opened).restore(moved.text ?? "", images);
}

/** Continue from this entry. For a prompt, from just before it, with the prompt to edit. */
export async function editFrom(session: Session, entryId: string, summarize = false) {
  const images = await imagesAt(session, entryId);
  const moved = await session.ask<Moved | undefined>({ type: "navigate_tree", entryId, summarize });
  if (moved?.cancelled) return;
  if (moved?.text || images.length) draftOf(session).restore(moved?.text ?? "", images);
  await viewOf(session).show("bottom");
}
