// One call on its way through the engine, and how it ends.

import { type Decision, type Logger, messageOf, Rejected, readDecision } from "./decision.js";
import type { Confirmation, Engine, OpenCall, Request } from "./engine.js";
import { isUnanswered } from "./unanswered.js";
import { toJson } from "./values.js";

/** A call that the user is to confirm. */
export interface Question {
  message: string;
  tool: string;
  args: object;
}

/** Gives `true` for a yes. */
export type Confirm = (question: Question) => boolean | Promise<boolean>;

/** A result, or why there is none. */
export type Outcome = { result: unknown; ok?: boolean } | "not run" | "may have run";

export function outcomeOfError(error: unknown): Outcome {
  return isUnanswered(error) ? "may have run" : { result: messageOf(error), ok: false };
}

export class Attempt {
  /** What the latest decision wants the user to be asked. */
  prompt: string | undefined;
  #open: OpenCall | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly logger: Logger,
    private readonly request: Request,
    private readonly signal: AbortSignal | undefined,
    private readonly confirm: Confirm | undefined,
  ) {}

  /** Throws the signal's reason if it aborts first, and then leaves nothing open. */
  async decide(): Promise<Decision> {
    const { tool, args, confirmation } = this.request;
    if (!this.confirm) return this.decideWith(confirmation);
    const key = crypto.randomUUID();
    const decision = await this.decideWith({ key });
    if (this.prompt === undefined) return decision;
    const answer = await this.#unlessAborted(this.confirm({ message: this.prompt, tool, args }));
    return this.decideWith({ key, answer: answer === true });
  }

  /** For a framework that asks the user itself. */
  async decideWith(confirmation: Confirmation | undefined): Promise<Decision> {
    this.signal?.throwIfAborted();
    const admitting = this.engine.admit({ ...this.request, confirmation }, this.signal);
    const admitted = await this.#unlessAborted(admitting).catch((reason: unknown) => {
      admitting.then(({ open }) => open?.withdraw()).catch(() => {});
      throw reason;
    });
    this.#open = admitted.open;
    this.prompt = admitted.decision.prompt;
    const decision = readDecision(admitted.decision);
    this.#report(decision);
    return decision;
  }

  /** Decides, runs the tool unless it is blocked, and records how it ended. */
  async call<T>(tool: () => T | PromiseLike<T>, outcomeOf?: (result: T) => Outcome): Promise<T> {
    const decision = await this.decide();
    if (!decision.allowed) throw new Rejected(decision);
    return this.run(tool, outcomeOf);
  }

  /** Runs the tool of a call that has been allowed. */
  async run<T>(
    tool: () => T | PromiseLike<T>,
    outcomeOf = (result: T): Outcome => ({ result }),
    outcomeOfFailure = outcomeOfError,
  ): Promise<T> {
    if (this.signal?.aborted) {
      await this.end("not run");
      throw this.signal.reason;
    }
    const running = async () => {
      let result: T;
      try {
        result = await tool();
      } catch (error) {
        // A tool that is aborted may throw anything, such as the signal's own reason.
        await this.end(this.signal?.aborted ? "may have run" : outcomeOfFailure(error));
        throw error;
      }
      await this.end(outcomeOf(result));
      return result;
    };
    // Nothing can stop a tool that ignores the signal. If it does end, its result is still recorded.
    return this.#unlessAborted(running()).finally(() => this.#open?.abandon());
  }

  /** Does nothing for a call that has ended. It never throws, since the tool may have run. */
  async end(outcome: Outcome): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    try {
      if (outcome === "may have run") open?.abandon();
      else if (outcome === "not run") await open?.withdraw();
      else await open?.finish(recordable(outcome.result), outcome.ok);
    } catch (error) {
      this.logger.error(
        `forestall: a call of ${this.request.tool} stays pending: ${messageOf(error)}`,
      );
    }
  }

  async #unlessAborted<T>(work: T | Promise<T>): Promise<T> {
    const { signal } = this;
    if (!signal) return work;
    let abort = () => {};
    const aborted = new Promise<never>((_, reject) => {
      abort = () => reject(signal.reason);
    });
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    return Promise.race([work, aborted]).finally(() => signal.removeEventListener("abort", abort));
  }

  #report({ errors, warnings }: Decision): void {
    for (const { gate, message, cause } of errors) {
      this.logger.warn(
        `forestall: gate ${gate} could not be evaluated: ${message} (cause: ${cause})`,
      );
    }
    // The message may hold a redacted value.
    for (const { gate } of warnings) {
      this.logger.warn(`forestall: gate ${gate} warns of a call of ${this.request.tool}`);
    }
  }
}

/** The tool has run, so a result that has no JSON must not keep its call from ending. */
function recordable(result: unknown): string {
  try {
    return toJson(result);
  } catch {
    return "null";
  }
}
