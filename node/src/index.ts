// Forestall's engine, in this process.

import { fileURLToPath } from "node:url";
import native from "../native/index.cjs";
import type { Logger } from "./decision.js";
import { Gates } from "./gates.js";
import { asPolicyError, type LoadOptions, LocalEngine, type Predicate } from "./local.js";
import { checkOptions } from "./options.js";
import { type DispatchOptions, readRoute, type StatusGate } from "./status.js";
import { toJson } from "./values.js";

export { PolicyError } from "./decision.js";
export type { LoadOptions, Lookup, Predicate } from "./local.js";
export * from "./types.js";

export interface GateOptions {
  /** The names or globs of the tools that it covers. */
  tools: string | string[];
  /** The gate to run before. By default it runs last. */
  before?: string;
  mode?: "enforce" | "warn" | "off";
  onError?: "allow" | "reject";
}

export interface LocalGates extends Gates {
  /** Adds a gate whose rule is a plain or async function. */
  gate(name: string, options: GateOptions, predicate: Predicate): void;
}

/** Loads a policy from its file, or from its text. A mistake in it throws `PolicyError`. */
export function load(
  policy: string | URL | { text: string },
  options: LoadOptions = {},
): LocalGates {
  checkOptions(options, ["lookups", "state", "store", "now", "only", "without", "logger"]);
  const { logger = console } = options;
  const isFile = typeof policy === "string" || policy instanceof URL;
  const engine = new LocalEngine(isFile ? { path: pathOf(policy) } : policy, options, logger);
  const gate: LocalGates["gate"] = (name, gateOptions, predicate) => {
    checkOptions(gateOptions, ["tools", "before", "mode", "onError"]);
    const { tools, before, mode, onError } = gateOptions;
    const settings = { name, tools: [tools].flat(), before, mode, on_error: onError };
    engine.addGate(settings, predicate);
  };
  return Object.assign(new Gates(engine, logger), { gate });
}

export interface StatusOptions {
  /** The registry of agents, unless `config` names it. */
  registry?: string | URL;
  /** The status gate's settings, or a policy that has them under `status`. */
  config?: string | URL;
  mode?: "enforce" | "warn" | "off";
  store?: string;
  logger?: Logger;
}

export interface LocalStatusGate extends StatusGate {
  /** The statuses to put in an agent's prompt. Null for an agent that the registry lacks. */
  vocabulary(agent: string): string[] | null;
}

/** It shares its counts and its log with `forestall status`. */
export function loadStatusGate(options: StatusOptions): LocalStatusGate {
  checkOptions(options, ["registry", "config", "mode", "store", "logger"]);
  const { registry, config, mode, store = process.env.FORESTALL_STORE, logger = console } = options;
  const settings = {
    registry: registry && pathOf(registry),
    config: config && pathOf(config),
    mode,
    store,
  };
  const engine = asPolicyError(() => new native.StatusEngine(toJson(settings)));
  async function route(
    agent: string,
    status: string | undefined,
    { run, id }: DispatchOptions = {},
  ) {
    const done = JSON.parse(await engine.dispatch(agent, status, run, id));
    if (done.error)
      logger.error(`forestall: a status was neither logged nor counted: ${done.error}`);
    return readRoute(done.decision, done.route);
  }
  return {
    dispatch: async (agent, output, options) =>
      route(agent, engine.statusOf(toJson(output)) ?? undefined, options),
    decide: async (agent, status, options) => (await route(agent, status, options)).decision,
    vocabulary: (agent) => engine.vocabulary(agent),
  };
}

const pathOf = (file: string | URL) => (file instanceof URL ? fileURLToPath(file) : file);
