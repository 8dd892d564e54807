// The engine in this process, and the user's functions that answer its needs.

import native, { type Admission } from "../native/index.cjs";
import { type Logger, messageOf, PolicyError, proceeds, type WrittenDecision } from "./decision.js";
import type { Admitted, Engine, Request } from "./engine.js";
import { runErrand } from "./errands.js";
import { follow, fromJson, type Step, toJson } from "./values.js";

/** Gets the lookup's parameters in order, and gives `null` or `undefined` where there is no record. */
// biome-ignore lint/suspicious/noExplicitAny: the policy, and no type, says what the parameters are
export type Lookup = (...params: any[]) => unknown;

/** Gives a message or `false` to object, and `undefined` or `true` to pass. */
// biome-ignore lint/suspicious/noExplicitAny: its tools' arguments and the state may be of any shape
export type Predicate = (tool: string, args: any, state: any) => unknown;

export interface LoadOptions {
  /** A plain or async function for each lookup. */
  lookups?: Record<string, Lookup>;
  /** An object, or a function that gives one. It answers the `snapshot` paths of other lookups. */
  state?: object | (() => unknown);
  /** The store's path or URL, by default the command line's. `":memory:"` writes no file. */
  store?: string;
  /** A fixed time, or a function that gives the time. */
  now?: Date | string | (() => Date | string);
  only?: string[];
  without?: string[];
  /** By default `console`. */
  logger?: Logger;
}

interface Description {
  lookups: { name: string; timeout: number; has_snapshot: boolean; is_live: boolean }[];
  reads_conversation: boolean;
  has_finish_gates: boolean;
  max_rejections: number;
}

type Need = { event: "need"; token: number; name: string; args: string[] } & (
  | { source: "function" | "predicate" | "schema" }
  | { source: "state"; detail: Step[] | null }
  | { source: "sqlite"; detail: string }
);
type Event =
  Need | { event: "done"; decision: WrittenDecision; id: number | null } | { event: "undecided" };

process.once("exit", native.closeServers);

export class LocalEngine implements Engine {
  readonly readsConversation: boolean;
  readonly hasFinishGates: boolean;
  readonly maxRejections: number;
  readonly #native: InstanceType<typeof native.Engine>;
  readonly #options: LoadOptions;
  readonly #timeouts: Map<string, number>;
  readonly #predicates = new Map<string, Predicate>();

  constructor(policy: { path: string } | { text: string }, options: LoadOptions, logger: Logger) {
    const { lookups = {}, state, store = process.env.FORESTALL_STORE, only, without } = options;
    const functions = Object.keys(lookups);
    const settings = { ...policy, store, only, without, functions, has_state: state !== undefined };
    this.#native = asPolicyError(() => new native.Engine(toJson(settings)));
    const description: Description = JSON.parse(this.#native.describe());
    this.#options = options;
    this.#timeouts = new Map(description.lookups.map(({ name, timeout }) => [name, timeout]));
    this.readsConversation = description.reads_conversation;
    this.hasFinishGates = description.has_finish_gates;
    this.maxRejections = description.max_rejections;

    const unknown = functions.find((name) => !this.#timeouts.has(name));
    if (unknown !== undefined) {
      throw new PolicyError(
        `the policy has no lookup \`${unknown}\`; it has: ${[...this.#timeouts.keys()].join(", ")}`,
      );
    }
    for (const [name, lookup] of Object.entries(lookups)) {
      if (typeof lookup !== "function") {
        throw new TypeError(`the lookup \`${name}\` must be a function`);
      }
    }
    for (const { name, is_live, has_snapshot } of description.lookups) {
      const isAnswered =
        is_live || functions.includes(name) || (has_snapshot && settings.has_state);
      if (!isAnswered)
        logger.warn(`forestall: nothing answers the lookup ${name}: pass it in \`lookups\``);
    }
  }

  mayAskUser(tool: string): boolean {
    return this.#native.mayAskUser(tool);
  }

  addGate(gate: { name: string }, predicate: Predicate): void {
    asPolicyError(() => this.#native.addGate(toJson(gate)));
    this.#predicates.set(gate.name, predicate);
  }

  async admit(request: Request, signal?: AbortSignal): Promise<Admitted> {
    const admission = this.#start(request);
    const cancel = () => admission.cancel();
    signal?.addEventListener("abort", cancel);
    try {
      for (;;) {
        const event: Event = JSON.parse(await admission.next());
        if (event.event === "need") {
          // Not awaited, so that lookups run side by side.
          void this.#meet(event, request, admission);
        } else if (event.event === "done") {
          const open = proceeds(event.decision.verdict) ? admission : undefined;
          return { decision: { ...event.decision, id: event.id }, open };
        } else {
          signal?.throwIfAborted();
          if (!request.confirmation?.onlyToPrompt) throw new Error("the call was not decided");
          return { decision: { verdict: "allow" } };
        }
      }
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  #start({
    tool,
    args,
    context = {},
    session,
    reply,
    conversation,
    confirmation,
  }: Request): Admission {
    const { key, answer, onlyToPrompt } = confirmation ?? {};
    const dialogue = toJson({ reply, conversation, key, answer, only_to_prompt: onlyToPrompt });
    const { now } = this.#options;
    const time = typeof now === "function" ? now() : now;
    const at = time instanceof Date ? time.toISOString() : time;
    return this.#native.admit(tool, toJson(args), toJson(context), dialogue, session, at);
  }

  async #meet(need: Need, request: Request, admission: Admission): Promise<void> {
    // A query keeps its own time, so that starting its process does not count.
    const seconds = need.source === "sqlite" ? undefined : this.#timeouts.get(need.name);
    const giveUp = () => admission.fail(need.token, `the lookup took longer than ${seconds}s`);
    const timer =
      seconds === undefined ? undefined : setTimeout(giveUp, Math.min(seconds * 1000, 2 ** 31 - 1));
    // The decision keeps the process alive for as long as it waits, and an aborted one must not.
    timer?.unref();
    try {
      admission.answer(need.token, toJson(await this.#answer(need, request)));
    } catch (error) {
      admission.fail(need.token, String(error));
    } finally {
      clearTimeout(timer);
    }
  }

  async #answer(need: Need, { tool, args, schema }: Request): Promise<unknown> {
    switch (need.source) {
      case "function":
        return this.#options.lookups?.[need.name]?.(...need.args.map(fromJson));
      case "state":
        return follow(await this.#state(), need.detail ?? []);
      case "sqlite":
        return runErrand(need.detail);
      case "predicate":
        return objection(
          need.name,
          await this.#predicates.get(need.name)?.(tool, args, await this.#state()),
        );
      case "schema":
        return schemaOrNull(schema);
    }
  }

  #state(): unknown {
    const { state } = this.#options;
    return typeof state === "function" ? state() : state;
  }
}

export function asPolicyError<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new PolicyError(messageOf(error));
  }
}

/** A tool whose types have no JSON Schema is one with no schema, and nothing has failed. */
async function schemaOrNull(schema: Request["schema"]): Promise<unknown> {
  try {
    return await schema?.();
  } catch {
    return null;
  }
}

function objection(gate: string, ruling: unknown): string | null {
  if (ruling === undefined || ruling === null || ruling === true) return null;
  if (ruling === false || ruling === "") return `The call breaks the rule ${gate}.`;
  if (typeof ruling === "string") return ruling;
  throw new TypeError(`a gate gives a message, a boolean or undefined, not a ${typeof ruling}`);
}
