// The entry in a pi that has no session, and is started for one task of managing pi. Nothing that
// such a pi says reaches a log.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { openChannel } from "../channel.ts";
import { owned, rpcWire } from "../owned.ts";
import { resources } from "./resources.ts";
import { signIn } from "./sign_in.ts";

export default function manager(pi: ExtensionAPI): void {
  const channel = openChannel(rpcWire(pi));
  owned(pi, channel);
  resources(channel);
  signIn(channel);
}
