// The bridge: what pibus needs from inside pi and RPC does not offer. Decisions stay in Python.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { approval } from "./approval.ts";
import { openChannel } from "./channel.ts";
import { compaction } from "./compaction.ts";
import { composing } from "./composing.ts";
import { interruption } from "./interruption.ts";
import { naming } from "./naming.ts";
import { session } from "./session.ts";
import { snapshots } from "./snapshots.ts";
import { start } from "./start.ts";

export default function bridge(pi: ExtensionAPI): void {
  const channel = openChannel(pi);
  start(pi);
  session(pi, channel);
  interruption(pi, channel);
  snapshots(pi, channel);
  approval(pi, channel);
  compaction(pi, channel);
  composing(pi, channel);
  naming(pi, channel);
}
