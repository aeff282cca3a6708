"""pi's own example extensions, and one of ours for what they leave out."""

import json
from pathlib import Path

from tests.support.extension import install_extension

EXAMPLES = (
    Path(__file__).parents[2]
    / "services/gateway/web/node_modules/@earendil-works/pi-coding-agent/examples/extensions"
)

QUESTIONS = {
    "questions": [
        {
            "id": "colour",
            "prompt": "Which colour?",
            "options": [{"value": "red", "label": "Red"}, {"value": "blue", "label": "Blue"}],
        }
    ]
}

_SOURCE = """
import { spawn } from "node:child_process";
import { Text } from "@earendil-works/pi-tui";
export default function (pi) {
  const command = (name, handler) => pi.registerCommand(name, { description: name, handler });
  const tool = (name, execute) => pi.registerTool({
    name, label: name, description: name, parameters: { type: "object", properties: {} },
    execute: async (_id, args) => (execute(args), { content: [{ type: "text", text: "started" }] }),
  });
  tool("job", ({ command }) => {
    const wake = { customType: "job", content: "The job is over.", display: true };
    const child = spawn("sh", ["-c", command], { detached: true, stdio: "ignore" });
    child.on("exit", (code) => code === 0 && pi.sendMessage(wake, { triggerTurn: true }));
  });
  tool("server", () => spawn("cat").stdin.write('{"jsonrpc":"2.0","method":"initialize"}\\n'));
  pi.registerMessageRenderer("job", (m, _, t) => new Text(t.fg("success", `✓ ${m.content}`)));
  pi.registerEntryRenderer("stamp", (entry) => new Text(`Stamped ${entry.data}`));
  command("stamp", async (text) => pi.appendEntry("stamp", text));
  command("spinner", async (text, ctx) => {
    let keys = "";
    ctx.ui.onTerminalInput((key) => void (keys += key));
    ctx.ui.setWidget("spinner", (tui) => {
      let n = 0;
      const timer = setInterval(() => (n++, tui.requestRender()), 1);
      const link = "\\x1b]8;;https://example.com\\x07link\\x1b]8;;\\x07";
      const render = (width) => [`${text} ${link} keys=${keys} width=${width}`, `${n}`];
      return { render, invalidate() {}, dispose: () => clearInterval(timer) };
    });
  });
  command("wide", (_, ctx) => ctx.ui.custom((_tui, _theme, _keys, done) => ({
    render: (width) => (width < 80 ? ["Too small"] : ["a", "b", "c"]),
    handleInput: done,
  })));
  command("still", async (_, ctx) => ctx.ui.setWidget("spinner", ["still"]));
  command("broken", async (_, ctx) => {
    ctx.ui.setWidget("broken", () => ({ render() { throw new Error("no luck"); } }));
    ctx.ui.setWidget("huge", () => ({ render: () => Array(100000).fill("x".repeat(100)) }));
  });
}
"""


def install_examples(instance, project, *names, **settings):
    install_extension(instance, project, source=_SOURCE)
    settings["extensions"] = [str(EXAMPLES / name) for name in names]
    (project / ".pi" / "settings.json").write_text(json.dumps(settings))
    return project
