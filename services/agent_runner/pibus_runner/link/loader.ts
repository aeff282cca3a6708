// Puts this terminal's pi on pibus's bus. `pibus link uninstall` removes this folder.
export default async function link(pi: unknown): Promise<void> {
  const isOneShot = process.argv.some((word) => /^(-p|--print|--mode(=.*)?)$/.test(word));
  if (!process.stdin.isTTY || !process.stdout.isTTY || isOneShot) return;
  try {
    (await import("../pi/bridge/link/index.ts")).default(pi as never);
  } catch (error) {
    // An extension that fails to load would keep pi from starting.
    const api = pi as { on(event: string, handler: (_: unknown, ctx: never) => void): void };
    api.on("session_start", (_, ctx: { ui: { notify(text: string, type: string): void } }) => {
      ctx.ui.notify(`pibus cannot link this pi, and may need an upgrade: ${error}`, "warning");
    });
  }
}
