import { signal } from "@preact/signals";
import { setServerTime } from "./clock.ts";
import { texts } from "./i18n.ts";
import { type Refused, sentenceOf } from "./refusals.ts";

const t = texts({
  unreachable: ["pibus cannot be reached.", "无法连接到 pibus。"],
  away: [
    "pibus cannot be reached: a proxy answered with status {status}.",
    "无法连接到 pibus：代理服务器返回了状态码 {status}。",
  ],
  status: ["The server answered with status {status}.", "服务器返回了状态码 {status}。"],
});

/** What the server refused, with its code. `unavailable` means that trying again can help. */
export class Refusal extends Error {
  readonly code: string;

  constructor(code: string, message: string, cause?: unknown) {
    super(message, { cause });
    this.code = code;
  }
}

export const refusalOf = (refused: Refused) =>
  new Refusal(refused.code ?? "refused", sentenceOf(refused), refused.cause);
export const unreachable = () => new Refusal("unavailable", t("unreachable"));
export const isRefusal = (error: unknown, ...codes: string[]): error is Refusal =>
  error instanceof Refusal && codes.includes(error.code);

/** The page words its own errors. Those of the browser have a kind, and are in English. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.name === "Error" ? error.message : sentenceOf({ message: error.message });
}

export const signedOut = signal(false);
/** Another device has ended the sign-in. */
export const revoked = signal(false);

export type Query = Record<string, string | number | boolean | null | undefined>;

/** A relative address, so that the page works under any path. Empty parameters are left out. */
export function address(path: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value == null || value === "" ? [] : [`${name}=${encodeURIComponent(value)}`],
  );
  return pairs.length ? `${path}?${pairs.join("&")}` : path;
}

export async function request(url: string, init: RequestInit = {}): Promise<Response> {
  let response: Response;
  try {
    response = await fetch(url, init);
  } catch (error) {
    throw init.signal?.aborted ? error : unreachable();
  }
  if (url.startsWith("api/config")) setServerTime(response.headers.get("date"));
  if (response.ok) return response;
  const { status } = response;
  // A proxy in front of a stopped gateway answers with a page of its own.
  const body = response.headers.get("content-type")?.includes("json") ? await response.json() : {};
  if (status === 401 && url !== "api/sign-in") {
    revoked.value ||= body.cause === "revoked";
    signedOut.value = true;
  }
  if (body.code && body.error) throw refusalOf(body);
  const away = status > 500;
  throw new Refusal(away ? "unavailable" : "internal", t(away ? "away" : "status", { status }));
}

/** By index.html, before this code was there. Each answer serves once, and is null if it failed. */
const { askedEarly } = globalThis as { askedEarly?: Map<string, Promise<unknown>> };

export async function get<T>(path: string, query?: Query, signal?: AbortSignal): Promise<T> {
  const url = address(path, query);
  const early = askedEarly?.get(url) as Promise<T | null> | undefined;
  askedEarly?.delete(url);
  return (early && (await early)) ?? (await request(url, { signal })).json();
}

export async function send<T>(method: string, url: string, body?: unknown): Promise<T> {
  const headers = { "content-type": "application/json" };
  const text = await (await request(url, { method, headers, body: JSON.stringify(body) })).text();
  return text ? JSON.parse(text) : (undefined as T);
}

export const post = <T>(url: string, body: unknown = {}) => send<T>("POST", url, body);
