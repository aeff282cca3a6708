/** "Ask before commands and edits": which dialogs are its questions, and which calls were declined. */

import type { DialogRequest, ToolCall, ToolOutput } from "../protocol/pi.ts";
import type { Session } from "./session.ts";

/** One of the `state_update` named `approval_questions`. */
export interface Asked {
  toolCallId: string;
  tool: string;
  /** That of its dialog. */
  title: string;
  /** What the dialog's message is: the command, or the call's arguments as JSON. */
  form: "command" | "arguments";
}

/** Of a failed call: it never ran, because the user said no. */
export const wasDeclined = (output: ToolOutput | undefined) =>
  (output?.details?.pibus as { declined?: boolean } | undefined)?.declined === true;

/** The same before its result is saved, which waits for the other calls of its turn. */
export const isDeclined = (session: Session, { id }: ToolCall) =>
  (session.state.peek().named.get("approval_declined") as string[] | undefined)?.includes(id);

export function askedIn(session: Session, { method, title }: DialogRequest): Asked | undefined {
  const open = session.state.value.named.get("approval_questions") as Asked[] | undefined;
  return method === "confirm" ? open?.find((asked) => asked.title === title) : undefined;
}

/** The edit or write that is asked about, with `show` applied to each of its texts. */
export function askedChange(
  { toolCallId: id, tool: name, form }: Asked,
  message: string,
  show: (text: string) => string,
): ToolCall | undefined {
  if ((name !== "edit" && name !== "write") || form !== "arguments") return;
  try {
    const given = JSON.parse(message, (_, part) => (typeof part === "string" ? show(part) : part));
    const whole = name === "edit" ? Array.isArray(given.edits) : typeof given.content === "string";
    if (whole && typeof given.path === "string")
      return { type: "toolCall", id, name, arguments: given };
  } catch {
    // Another extension's question under the same title, which is shown as it is.
  }
  return;
}
