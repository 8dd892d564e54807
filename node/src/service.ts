// Requests to `forestall serve`.

import { messageOf } from "./decision.js";

/** A call may wait for a lock, for twice the policy's `lock_timeout`. */
const DEFAULT_TIMEOUT_MILLISECONDS = 120_000;
const WAITS_MILLISECONDS = [100, 500];

export interface ServiceOptions {
  /** The agent's token. */
  token?: string;
  /** How many milliseconds a request may take. By default two minutes. */
  timeout?: number;
}

/** The service has answered, and would say the same again. */
class Refused extends Error {}

export class Service {
  readonly #base: URL;
  readonly #options: ServiceOptions;
  /** How far its clock is ahead of ours. */
  #skew = 0;

  constructor(url: string | URL, options: ServiceOptions) {
    this.#base = new URL(String(url).replace(/\/*$/, "/v1/"));
    this.#options = options;
  }

  /** Tries three times. Every request has an id of our own making, so it is safe to send again. */
  async post<Reply>(route: string, body: string): Promise<Reply> {
    for (const wait of WAITS_MILLISECONDS) {
      try {
        return await this.#postOnce(route, body);
      } catch (error) {
        if (error instanceof Refused || error instanceof DOMException) throw error;
      }
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
    return this.#postOnce(route, body);
  }

  /** The milliseconds until a time on the service's clock. */
  until(time: string): number {
    return Date.parse(time) - Date.now() - this.#skew;
  }

  async #postOnce<Reply>(route: string, body: string): Promise<Reply> {
    const { token, timeout = DEFAULT_TIMEOUT_MILLISECONDS } = this.#options;
    const headers = new Headers({ "content-type": "application/json" });
    if (token) headers.set("authorization", `Bearer ${token}`);
    const request = { method: "POST", headers, body, signal: AbortSignal.timeout(timeout) };
    const response = await fetch(new URL(route, this.#base), request);
    // The header is in whole seconds, so a small difference means nothing.
    const skew = Date.parse(response.headers.get("date") ?? "") + 1000 - Date.now();
    this.#skew = Math.abs(skew) > 2000 ? skew : 0;
    if (response.ok) return (await response.json()) as Reply;
    const mayPass = response.status >= 500 || response.status === 429;
    const why = `the service answered ${response.status} ${(await response.text()).slice(0, 300)}`;
    throw mayPass ? new Error(why) : new Refused(why);
  }
}

/** `fetch` says only that it failed, and keeps the reason in `cause`. */
export const reasonOf = (error: unknown) =>
  messageOf((error instanceof Error && error.cause) || error);
