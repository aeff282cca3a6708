// What extensions show in the terminal is shown to the runner too. A question's first answer holds.
import { randomUUID } from "node:crypto";
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { reportRecord } from "../channel.ts";
import { answerIn, aroundDialogs, uiRequest, watchStatus } from "../dialogs.ts";
import { closerOfNewestDialog } from "../internals.ts";
import { live, type Rec } from "../live.ts";

/** Return what takes the runner's `extension_ui_response`. */
export function shareInterface(ui: ExtensionUIContext, send: (record: Rec) => void) {
  const answers = new Map<unknown, (response: Rec) => void>();
  const { notify, custom } = ui;

  watchStatus(ui, (key, record) => {
    live.hold(key, record);
    send(record);
  });
  ui.notify = (message, notifyType) => {
    notify(message, notifyType);
    send(uiRequest("notify", { message, notifyType }));
  };

  let panels = 0;
  function countPanels(change: number) {
    panels += change;
    const record = reportRecord("terminal_panel", panels > 0);
    live.hold("panel", record);
    send(record);
  }
  ui.custom = (factory, options) => {
    countPanels(1);
    return custom(factory, options).finally(() => countPanels(-1));
  };

  aroundDialogs(ui, (fields, ask, detail, options) => {
    const request = { ...fields, id: randomUUID() };
    const question = { request, repeat: () => send(request) };
    const answered = new AbortController();
    const signal = AbortSignal.any([answered.signal, ...(options?.signal ? [options.signal] : [])]);
    const here = ask(request.title, detail, { ...options, signal });
    // pi's editor takes no signal.
    if (request.method === "editor") signal.onabort = closerOfNewestDialog();
    const elsewhere = new Promise((resolve) => {
      answers.set(request.id, (response) => resolve(answerIn(request.method, response as object)));
    });
    live.questions.add(question);
    send(request);
    return Promise.race([here, elsewhere]).finally(() => {
      answered.abort();
      answers.delete(request.id);
      live.questions.delete(question);
      send(reportRecord("dialog_closed", request.id));
    });
  });
  return (response: Rec) => answers.get(response.id)?.(response);
}
