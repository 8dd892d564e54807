// The same interface over `forestall serve`, for hosts that cannot load native code.

import type { Logger } from "./decision.js";
import { Gates } from "./gates.js";
import { checkOptions } from "./options.js";
import { RemoteEngine } from "./remote.js";
import { Service, type ServiceOptions } from "./service.js";
import {
  type DispatchOptions,
  readRoute,
  type StatusGate,
  type WrittenRoute,
  type WrittenStatusDecision,
} from "./status.js";
import { toJson } from "./values.js";

export * from "./types.js";

export interface ConnectOptions extends ServiceOptions {
  /** By default `console`. */
  logger?: Logger;
}

/** The gates of a service. While it cannot be reached, every call is blocked. */
export function connect(url: string | URL, options: ConnectOptions = {}): Gates {
  checkOptions(options, ["token", "timeout", "logger"]);
  return new Gates(new RemoteEngine(new Service(url, options)), options.logger ?? console);
}

/** The status gate of a service. While it cannot be reached, each method throws. */
export function connectStatusGate(url: string | URL, options: ServiceOptions = {}): StatusGate {
  checkOptions(options, ["token", "timeout", "logger"]);
  const service = new Service(url, options);
  async function route(
    emitted: { agent: string; status?: string; output?: unknown },
    { run, id }: DispatchOptions = {},
  ) {
    // As in process, another status under the same id is a new one.
    const digest = await crypto.subtle.digest(
      "SHA-256",
      new TextEncoder().encode(toJson([id, emitted])),
    );
    const call_id = id === undefined ? crypto.randomUUID() : new Uint32Array(digest).join("-");
    const body = toJson({ ...emitted, run, call_id });
    const reply = await service.post<WrittenStatusDecision & { next: WrittenRoute }>(
      "statuses",
      body,
    );
    return readRoute(reply, reply.next);
  }
  return {
    dispatch: (agent, output, options) => route({ agent, output }, options),
    decide: async (agent, status, options) => (await route({ agent, status }, options)).decision,
  };
}
