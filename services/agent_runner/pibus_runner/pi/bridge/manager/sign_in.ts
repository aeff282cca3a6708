// pi's own sign-in to a provider. pi saves the credential; only what it shows and asks leaves here.
import type { ModelRuntime } from "@earendil-works/pi-coding-agent";
import type { Channel } from "../channel.ts";
import { liveSession } from "../internals.ts";

type Interaction = Parameters<ModelRuntime["login"]>[2];
type Prompt = Parameters<Interaction["prompt"]>[0];

export function signIn(channel: Channel): void {
  const steps = new Map<string, unknown>();
  let asked: { number: number; prompt: Prompt; answer(text: string): void } | undefined;
  let questions = 0;
  let ending: { state: "done" | "failed"; error?: string } | undefined;

  const interaction: Interaction = {
    notify: (event) => steps.set(event.type === "info" ? event.message : event.type, event),
    prompt: (prompt) =>
      new Promise((resolve, reject) => {
        const number = ++questions;
        const withdraw = () => {
          if (asked?.number === number) asked = undefined;
        };
        const answer = (text: string) => {
          withdraw();
          resolve(text);
        };
        asked = { number, prompt, answer };
        // The browser's redirect has reached pi first.
        prompt.signal?.addEventListener("abort", () => {
          withdraw();
          reject(new Error("The question was withdrawn."));
        });
      }),
  };

  channel.serve("sign_in", (provider: string, ctx) => {
    const session = liveSession(ctx);
    if (!session?.modelRuntime) throw new Error("This pi can sign in only in a terminal.");
    if (!session.modelRuntime.getProvider(provider)?.auth.oauth) {
      throw new Error(`pi has no sign-in for ${provider}.`);
    }
    const getDeviceId = () => session.settingsManager.getOrCreateDeviceId();
    session.modelRuntime.login(provider, "oauth", interaction, { getDeviceId }).then(
      () => {
        ending = { state: "done" };
      },
      (error) => {
        ending = { state: "failed", error: error?.message ?? String(error) };
      },
    );
  });
  channel.serve("sign_in_progress", () => {
    const question = asked && { ...asked.prompt, signal: undefined, number: asked.number };
    return ending ?? { steps: [...steps.values()], question };
  });
  channel.serve("sign_in_answer", ({ number, text }: { number: number; text: string }) => {
    if (asked?.number !== number) throw new Error("That is no longer asked.");
    asked.answer(text);
  });
}
