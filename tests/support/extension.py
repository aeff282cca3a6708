"""A project's own pi extension, with a command for each thing that extensions do to a client."""

import json

_SOURCE = """
import { existsSync } from "node:fs";
export default function (pi) {
  const command = (name, handler) => pi.registerCommand(name, { description: name, handler });
  command("ask", async (timeout, ctx) => {
    const options = timeout ? { timeout: Number(timeout) } : undefined;
    const colour = await ctx.ui.select("Which colour?", ["red", "blue"], options);
    ctx.ui.notify(`Chose ${colour}`);
  });
  command("show", async (text, ctx) => {
    ctx.ui.setStatus("demo", text || undefined);
    ctx.ui.setWidget("demo", text ? [text] : undefined);
    ctx.ui.setTitle(text);
  });
  command("note", async (text) => {
    pi.appendEntry("note", { text });
    pi.sendMessage({ customType: "note", content: text, display: true });
  });
  command("elsewhere", async (_, ctx) => void (await ctx.newSession()));
  if (existsSync("guarded")) {
    const confirm = async (_, ctx) => ({ cancel: !(await ctx.ui.confirm("Leave?", "")) });
    pi.on("session_before_switch", confirm);
    pi.on("session_before_fork", confirm);
  }
  pi.registerTool({
    name: "blob",
    label: "Blob",
    description: "Returns a large result",
    parameters: { type: "object", properties: { bytes: { type: "number" } } },
    execute: async (_id, { bytes }) => ({
      content: [{ type: "text", text: "done" }],
      details: { blob: "\\u00e9".repeat(bytes / 2) },
    }),
  });
}
"""


def install_extension(instance, project, trusted=True, source=_SOURCE):
    folder = project / ".pi" / "extensions"
    folder.mkdir(parents=True)
    (folder / "demo.js").write_text(source)
    if trusted:
        path = instance.agent / "trust.json"
        known = json.loads(path.read_text()) if path.exists() else {}
        path.write_text(json.dumps(known | {str(project): True}))
    return project
