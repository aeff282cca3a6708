import type { WireRecord } from "../protocol/pi.ts";
import type { Command } from "./commands.ts";
import type { Session } from "./session.ts";

/**
 * Run a long command, and reject only if it did not begin. After the record that `begins` it, the
 * transcript and the status say how it ends, and to offer it again would run it twice.
 */
export async function begin(
  session: Session,
  command: Command,
  begins: (record: WireRecord) => boolean,
) {
  let hasBegun = false;
  const stop = session.listen((record) => {
    hasBegun ||= begins(record);
  });
  try {
    await session.ask(command);
  } catch (error) {
    if (!hasBegun) throw error;
  } finally {
    stop();
  }
}
