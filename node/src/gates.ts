// A policy's gates, wherever they run.

import { AsyncLocalStorage } from "node:async_hooks";
import type { Attempt } from "./attempt.js";
import { field } from "./conversation.js";
import type { Decision, Logger } from "./decision.js";
import type { Engine } from "./engine.js";
import { checkOptions } from "./options.js";
import { Session, type SessionOptions } from "./session.js";

export interface GuardOptions {
  /** The JSON Schema of the arguments. With it, one that is left out is known to be the agent's slip. */
  schema?: object;
}

/** Get one from `load`, or from `connect`. */
export class Gates {
  /** @internal */
  readonly engine: Engine;
  /** @internal */
  readonly logger: Logger;
  /** @internal */
  readonly entered = new AsyncLocalStorage<Session>();
  /** @internal Not on a session's object: another one for the same session may end the call. */
  readonly open = new WeakMap<Decision, Attempt>();

  /** @internal */
  constructor(engine: Engine, logger: Logger) {
    this.engine = engine;
    this.logger = logger;
  }

  /** A conversation, with a new id if it is given none. */
  session(id: string = crypto.randomUUID(), options: SessionOptions = {}): Session {
    if (typeof id !== "string" || id === "")
      throw new TypeError("a session's id is text, and not empty");
    checkOptions(options, ["context", "conversation", "confirm", "signal"]);
    return new Session(this, id, options);
  }

  /**
   * The tool behind the gates. It takes its arguments as one object, and throws `Rejected` if it is
   * blocked. A `signal` or an `abortSignal` in its second argument aborts the call.
   */
  guard<A extends object, Rest extends unknown[], T>(
    name: string,
    tool: (args: A, ...rest: Rest) => T | PromiseLike<T>,
    options: GuardOptions = {},
  ): (args: A, ...rest: Rest) => Promise<T> {
    if (typeof name !== "string" || typeof tool !== "function") {
      throw new TypeError('`guard` takes a name and a function, as in `guard("refund", refund)`');
    }
    checkOptions(options, ["schema"]);
    const { schema } = options;
    // Its body would run only after the call had ended, and its locks were freed.
    if (String(field(Object.getPrototypeOf(tool), "constructor")).includes("GeneratorFunction")) {
      throw new TypeError("`guard` takes no generator");
    }
    return async (args, ...rest) => {
      const given = field(rest[0], "signal") ?? field(rest[0], "abortSignal");
      const signal = given instanceof AbortSignal ? given : undefined;
      const attempt = this.current().attempt(name, args ?? {}, { signal, schema: () => schema });
      return attempt.call(() => tool(args, ...rest));
    };
  }

  /** @internal The session that has been entered, or else the one of a framework's `id`. */
  current(id?: string): Session {
    return this.entered.getStore() ?? new Session(this, id || undefined, {});
  }
}
