import { navigate, newSessionHref } from "../../lib/router.ts";
import { current } from "../../session/current.ts";
import type { Session, Target } from "../../session/session.ts";
import { draftOf } from "./drafts.ts";

/** Move a new chat to another folder, with what has been typed. */
export function moveNewChat(session: Session, place: Target) {
  navigate(newSessionHref(place));
  if (current.value) draftOf(current.value).takeFrom(draftOf(session));
}
