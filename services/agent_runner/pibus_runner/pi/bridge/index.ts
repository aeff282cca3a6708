// The bridge: what pibus needs from inside pi and RPC does not offer. This is its entry in a pi that
// pibus starts; link/index.ts is the one in a terminal.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { background } from "./background.ts";
import { openChannel } from "./channel.ts";
import { drawing } from "./drawing/index.ts";
import { features } from "./features.ts";
import { owned, rpcWire } from "./owned.ts";

export default function bridge(pi: ExtensionAPI): void {
  const channel = openChannel(rpcWire(pi));
  owned(pi, channel);
  drawing(pi, channel);
  background(pi, channel);
  features(pi, channel);
}
