// Extensions' questions and status lines, which all go through one object of pi's.
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { Question, Rec } from "./live.ts";

export const DIALOGS = ["select", "confirm", "input", "editor"] as const;
export type DialogName = (typeof DIALOGS)[number];
export type Ask = (title: string, detail?: unknown, options?: Options) => Promise<unknown>;
export type Options = { signal?: AbortSignal; timeout?: number };

const DETAIL = { select: "options", confirm: "message", input: "placeholder", editor: "prefill" };

export const uiRequest = (method: string, fields: object, id = ""): Rec => ({
  type: "extension_ui_request",
  id,
  method,
  ...fields,
});

/** Put `change` around each kind of question. */
export function aroundDialogs(
  ui: ExtensionUIContext,
  change: (request: Question["request"], ask: Ask, detail: unknown, options?: Options) => unknown,
): void {
  for (const method of DIALOGS) {
    const ask = ui[method] as Ask;
    const changed: Ask = async (title, detail, options) => {
      const fields = { title, [DETAIL[method]]: detail, timeout: options?.timeout };
      return change({ ...uiRequest(method, fields), method, title }, ask, detail, options);
    };
    Object.assign(ui, { [method]: changed });
  }
}

/** What a question returns for a client's `extension_ui_response`. */
export function answerIn(method: string, response: { confirmed?: unknown; value?: unknown }) {
  return method === "confirm" ? response.confirmed === true : response.value;
}

/** Tell `shown` of each status line and widget, under a key that the next one replaces. */
export function watchStatus(ui: ExtensionUIContext, shown: (key: string, record: Rec) => void) {
  const { setStatus, setWidget } = ui;
  ui.setStatus = (statusKey, statusText) => {
    setStatus(statusKey, statusText);
    shown(`status ${statusKey}`, uiRequest("setStatus", { statusKey, statusText }));
  };
  ui.setWidget = (widgetKey: string, content: unknown, options?: { placement?: never }) => {
    setWidget(widgetKey, content as string[], options);
    if (typeof content === "function") return;
    const widget = { widgetKey, widgetLines: content, widgetPlacement: options?.placement };
    shown(`widget ${widgetKey}`, uiRequest("setWidget", widget));
  };
}
