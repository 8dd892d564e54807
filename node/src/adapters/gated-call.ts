// A framework's tool call behind the gates: what every adapter does with it.

import type { Attempt, Outcome } from "../attempt.js";
import { outerConversation, type Source } from "../conversation.js";
import { type Decision, Rejected } from "../decision.js";
import type { Gates } from "../gates.js";
import type { Offer, Session } from "../session.js";

const REPEAT_ALONE = "Repeat it with no other call beside it, and the user will be asked.";

/** What the framework knows of a call. */
export interface FrameworkCall extends Pick<Offer, "schema" | "signal"> {
  tool: string;
  /** As the tool will get it, after validation. */
  input: unknown;
  /** The framework's own id for the conversation. A session that has been entered comes first. */
  sessionId?: string;
  conversation: Source;
}

export interface Endings<T> {
  outcomeOf?: (result: T) => Outcome;
  outcomeOfFailure?: (error: unknown) => Outcome;
}

/**
 * The `key` of a question may be the model's tool-call id. An answer counts only if the engine has
 * asked under that key, in this session and about these arguments, and it counts once.
 */
export class GatedCall {
  readonly #tool: string;
  readonly #session: Session;
  readonly #attempt: Attempt;
  readonly #conversation: Source;

  constructor(gates: Gates, call: FrameworkCall) {
    const { tool, input, sessionId, conversation, schema, signal } = call;
    this.#tool = tool;
    this.#session = gates.current(sessionId);
    this.#attempt = this.#session.attempt(tool, argsOf(input), { conversation, schema, signal });
    this.#conversation = outerConversation.getStore() ?? conversation;
  }

  /** Whether a rule may have a question for the user, which the framework would have to put. */
  get mayAsk(): boolean {
    return this.#session.leavesAskingToFramework(this.#tool);
  }

  /** Opens a question if a rule has one, and otherwise leaves no trace. */
  async needsConfirmation(key: string): Promise<boolean> {
    if (!this.mayAsk) return false;
    await this.#attempt.decideWith({ key, onlyToPrompt: true });
    return this.#attempt.prompt !== undefined;
  }

  /** Whether it would go ahead with nobody asked. This opens no question that could be answered. */
  async passesUnasked(): Promise<boolean> {
    const { allowed } = await this.#attempt.decideWith({ key: crypto.randomUUID() });
    await this.#attempt.end("not run");
    return allowed;
  }

  /** `confirmedKey` is that of a question to which the framework has a yes. */
  async decide(confirmedKey?: string): Promise<Decision> {
    if (confirmedKey === undefined || !this.mayAsk) return this.#attempt.decide();
    return this.#decideWithAnswer(confirmedKey, true);
  }

  /**
   * For a framework that asks in the middle of a call. `ask` gives `undefined` if it cannot, and is
   * "later" if it could ask about the same call on its own.
   */
  async decideByAsking(
    key: string,
    ask: ((message: string) => boolean | undefined) | "later",
  ): Promise<Decision> {
    if (!this.mayAsk) return this.#attempt.decide();
    const decision = await this.#attempt.decideWith({ key });
    if (this.#attempt.prompt === undefined) return decision;
    if (ask === "later") return { ...decision, message: `${decision.message} ${REPEAT_ALONE}` };
    const answer = ask(this.#attempt.prompt);
    return answer === undefined ? this.#attempt.decide() : this.#decideWithAnswer(key, answer);
  }

  /** Runs the tool and records how it ended. It throws `Rejected` if `decision` blocks it. */
  async run<T>(
    decision: Decision,
    tool: () => T | PromiseLike<T>,
    { outcomeOf, outcomeOfFailure }: Endings<T> = {},
  ): Promise<T> {
    if (!decision.allowed) throw new Rejected(decision);
    // An agent inside the tool gets this conversation and this session.
    const inConversation = () => outerConversation.run(this.#conversation, tool);
    const inSession = () =>
      this.#session.id === undefined ? inConversation() : this.#session.run(inConversation);
    return this.#attempt.run(inSession, outcomeOf, outcomeOfFailure);
  }

  async #decideWithAnswer(key: string, answer: boolean): Promise<Decision> {
    const decision = await this.#attempt.decideWith({ key, answer });
    // The yes was forged, spent or late, or another rule asks now. That is left to an operator.
    return this.#attempt.prompt === undefined ? decision : this.#attempt.decide();
  }
}

/** Rules read arguments by name, so the text or the list that some tools take is `args.input`. */
export function argsOf(input: unknown): object {
  return typeof input === "object" && input !== null && !Array.isArray(input) ? input : { input };
}
