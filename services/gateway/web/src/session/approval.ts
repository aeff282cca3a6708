/** Recognises what the runner's bridge says in "Ask before commands and edits". */

import { type DialogRequest, type ToolCall, type ToolOutput, textOf } from "../protocol/pi.ts";

const DECLINED = "The user did not allow this call.";

/** Of a failed call: it never ran, because the user said no. */
export const wasDeclined = (output: ToolOutput | undefined) => textOf(output?.content) === DECLINED;

/** The tool that `dialog` asks about. */
export const askedTool = ({ method, title }: DialogRequest) =>
  method === "confirm" ? /^Allow (\S+)\?$/.exec(title)?.[1] : undefined;

/** The edit or write that `dialog` asks about. Its message is then the call's arguments as JSON. */
export function askedChange(dialog: DialogRequest): ToolCall | undefined {
  const { id, message } = dialog;
  const name = askedTool(dialog);
  if ((name !== "edit" && name !== "write") || !message) return;
  try {
    const given = JSON.parse(message);
    const whole = name === "edit" ? Array.isArray(given.edits) : typeof given.content === "string";
    if (whole && typeof given.path === "string")
      return { type: "toolCall", id, name, arguments: given };
  } catch {
    // Another extension's question under the same title, which is shown as it is.
  }
  return;
}
