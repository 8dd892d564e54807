// One conversation, and the ways to make a gated call in it.

import { Attempt, type Confirm } from "./attempt.js";
import {
  type Message,
  outerConversation,
  readMessages,
  type Source,
  timesSentBack,
} from "./conversation.js";
import type { Decision } from "./decision.js";
import type { Request } from "./engine.js";
import type { Gates } from "./gates.js";
import { checkOptions } from "./options.js";
import { toJson } from "./values.js";

export interface SessionOptions {
  /** What your code knows, such as the signed-in user. Never let the model write it. */
  context?: object;
  /** The messages so far, which are read anew for each decision. */
  conversation?: Iterable<unknown>;
  /** Asks the user about a call, for rules with `otherwise: confirm`. */
  confirm?: Confirm;
  /** Aborts every call of the session. */
  signal?: AbortSignal;
}

export interface CallOptions {
  signal?: AbortSignal;
}

/** @internal What a framework knows of a call. The session's own options come first. */
export interface Offer extends CallOptions, Pick<Request, "schema" | "confirmation" | "reply"> {
  conversation?: Source;
}

/** The calls of one conversation, which share a history and the cap. Get one from `gates.session`. */
export class Session {
  readonly id: string | undefined;
  readonly #gates: Gates;
  readonly #options: SessionOptions;

  /** @internal */
  constructor(gates: Gates, id: string | undefined, options: SessionOptions) {
    this.id = id;
    this.#gates = gates;
    this.#options = options;
  }

  /** Guarded calls that `work` makes belong to this session, through every `await` and callback. */
  run<T>(work: () => T): T {
    return this.#gates.entered.run(this, work);
  }

  /** Decides a call and gives `handler(args)`. A blocked call throws `Rejected`. */
  async call<A extends object, T>(
    tool: string,
    args: A,
    handler: (args: A) => T | PromiseLike<T>,
    options: CallOptions = {},
  ): Promise<T> {
    checkOptions(options, ["signal"]);
    return this.attempt(tool, args, options).call(() => handler(args));
  }

  /** Only decides. An allowed call holds its locks until you `record` or `abandon` it. */
  async decide(tool: string, args: object, options: CallOptions = {}): Promise<Decision> {
    checkOptions(options, ["signal"]);
    const attempt = this.attempt(tool, args, options);
    const decision = await attempt.decide();
    this.#gates.open.set(decision, attempt);
    return decision;
  }

  /** Ends a call. Without `ok`, it succeeded unless its result is text that matches `error_pattern`. */
  async record(decision: Decision, result?: unknown, { ok }: { ok?: boolean } = {}): Promise<void> {
    await this.#attemptOf(decision).end({ result, ok });
  }

  /** Ends a call that has no result. It stays pending or, if it cannot have run, is withdrawn. */
  async abandon(
    decision: Decision,
    { mayHaveRun = true }: { mayHaveRun?: boolean } = {},
  ): Promise<void> {
    await this.#attemptOf(decision).end(mayHaveRun ? "may have run" : "not run");
  }

  /** Runs the finish gates. On `reject`, give the agent the message and let it go on. */
  async finish(reply = "", options: CallOptions = {}): Promise<Decision> {
    checkOptions(options, ["signal"]);
    return this.attempt("(finish)", {}, { ...options, reply }).decide();
  }

  /** @internal At the end of a framework's run: the message that sends the agent back, if any. */
  async sendBack(
    output: unknown,
    messages: Iterable<unknown>,
    signal?: AbortSignal,
  ): Promise<string | undefined> {
    const { engine, logger } = this.#gates;
    // An agent that runs inside a tool does not end the user's turn.
    if (!engine.hasFinishGates || outerConversation.getStore()) return undefined;
    const reply = typeof output === "string" ? output : toJson(output);
    const attempt = this.attempt("(finish)", {}, { reply, signal, conversation: () => messages });
    const { allowed, verdict, gate, message } = await attempt.decide();
    if (allowed) return undefined;
    // The store keeps the count. This ends the loop where there is no session, or no store.
    const isLast = timesSentBack(readMessages(messages)) + 1 >= engine.maxRejections;
    if (verdict === "reject" && !isLast) return message ?? "";
    logger.error(`forestall: the agent has stopped, though gate ${gate} objects`);
    return undefined;
  }

  /** @internal Whether a framework should ask the user, since the session has no way of its own. */
  leavesAskingToFramework(tool: string): boolean {
    return !this.#options.confirm && this.#gates.engine.mayAskUser(tool);
  }

  /** @internal */
  attempt(tool: string, args: object, offer: Offer): Attempt {
    if (typeof args !== "object" || args === null || Array.isArray(args)) {
      throw new TypeError("a tool's arguments are one object; if they are JSON text, parse it");
    }
    const { engine, logger } = this.#gates;
    const { context, confirm, signal } = this.#options;
    const { schema, confirmation, reply } = offer;
    const conversation = this.#messages(offer.conversation);
    const request = {
      tool,
      args,
      reply,
      session: this.id,
      context,
      conversation,
      schema,
      confirmation,
    };
    const either =
      signal && offer.signal ? AbortSignal.any([signal, offer.signal]) : (signal ?? offer.signal);
    const mayAsk = reply === undefined && engine.mayAskUser(tool);
    return new Attempt(engine, logger, request, either, mayAsk ? confirm : undefined);
  }

  #messages(offered: Source | undefined): Message[] | undefined {
    if (!this.#gates.engine.readsConversation) return undefined;
    const items = this.#options.conversation ?? (outerConversation.getStore() ?? offered)?.();
    return items === undefined ? undefined : readMessages(items);
  }

  #attemptOf(decision: Decision): Attempt {
    const attempt = this.#gates.open.get(decision);
    if (!attempt) throw new TypeError("pass the very object that `decide` gave");
    return attempt;
  }
}
