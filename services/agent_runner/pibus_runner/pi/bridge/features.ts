// What the bridge does in every pi, whether pibus has started it or a terminal.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { approval } from "./approval.ts";
import { attach } from "./attach.ts";
import { cards } from "./cards.ts";
import type { Channel } from "./channel.ts";
import { compaction } from "./compaction.ts";
import { composing } from "./composing.ts";
import { configuration } from "./configuration.ts";
import { interruption } from "./interruption.ts";
import { naming } from "./naming.ts";
import { session } from "./session.ts";
import { snapshots } from "./snapshots.ts";

export function features(pi: ExtensionAPI, channel: Channel): void {
  session(pi, channel);
  attach(channel);
  interruption(pi, channel);
  snapshots(pi, channel);
  approval(pi, channel);
  compaction(pi, channel);
  composing(pi, channel);
  configuration(pi, channel);
  naming(pi, channel);
  cards(pi, channel);
}
