// A runner that gives the gates the session and the conversation, and runs the finish gates.

import {
  type Agent,
  type AgentInputItem,
  getCurrentSpan,
  type NonStreamRunOptions,
  type RunConfig,
  Runner,
  type RunResult,
  RunState,
  type StreamedRunResult,
  type StreamRunOptions,
} from "@openai/agents";
import type { Source } from "../../conversation.js";
import type { Gates } from "../../gates.js";
import type { Session } from "../../session.js";
import { sharedStorage } from "../../shared-storage.js";
import { runConversation, traceGroupId } from "./current-run.js";

// biome-ignore lint/suspicious/noExplicitAny: the bound that the SDK's own `run` has
type AnyAgent = Agent<any, any>;
type Input<Context, A extends AnyAgent> = string | AgentInputItem[] | RunState<Context, A>;
type AnyInput = Input<unknown, AnyAgent>;
type Options = NonStreamRunOptions<unknown, AnyAgent>;
type Result = RunResult<unknown, AnyAgent>;

/** The items of a user's turn, once they are known. */
interface Turn {
  items?: AgentInputItem[];
}

const currentTurn = sharedStorage<Turn>("openaiTurn");

/**
 * In place of `Runner`: `new GatedRunner(gates, config).run(agent, input)`. It gates no tool by
 * itself. Calls belong to the session entered, or else to that of the `groupId`, the SDK's `session`
 * or the `conversationId`. A streamed run has no finish gates, since its reply has been shown.
 */
export class GatedRunner extends Runner {
  readonly #gates: Gates;

  constructor(gates: Gates, config?: Partial<RunConfig>) {
    super(config);
    this.#gates = gates;
    // Only here does the SDK show the input together with what its `session` holds.
    this.on("agent_start", (_context, _agent, items) => {
      const turn = currentTurn.getStore();
      if (turn) turn.items ??= items && [...items];
    });
  }

  override run<A extends AnyAgent, Context = undefined>(
    agent: A,
    input: Input<Context, A>,
    options?: NonStreamRunOptions<Context, A>,
  ): Promise<RunResult<Context, A>>;
  override run<A extends AnyAgent, Context = undefined>(
    agent: A,
    input: Input<Context, A>,
    options?: StreamRunOptions<Context, A>,
  ): Promise<StreamedRunResult<Context, A>>;
  override async run(agent: AnyAgent, input: AnyInput, given: object = {}): Promise<unknown> {
    const options: Options = given;
    const session = this.#gates.current(await this.#sessionId(options));
    const turn: Turn = { items: input instanceof RunState ? input.history : undefined };
    // A model writes what an agent inside a tool is told, and that agent ends no turn of the user.
    const outer = runConversation.getStore();
    const isInsideTool = outer !== undefined || getCurrentSpan()?.spanData.type === "function";
    const conversation: Source = outer ?? (() => (isInsideTool ? undefined : turn.items));
    const work = () =>
      isInsideTool || options.stream
        ? super.run(agent, input, options)
        : this.#untilFinished(session, turn, agent, input, options);
    const inTurn = () => currentTurn.run(turn, () => runConversation.run(conversation, work));
    return session.id === undefined ? inTurn() : session.run(inTurn);
  }

  async #sessionId({ session, conversationId }: Options): Promise<string | undefined> {
    return (
      this.config.groupId ?? traceGroupId() ?? (await session?.getSessionId()) ?? conversationId
    );
  }

  async #untilFinished(
    session: Session,
    turn: Turn,
    agent: AnyAgent,
    input: AnyInput,
    firstOptions: Options,
  ): Promise<Result> {
    let options = firstOptions;
    let result: Result = await super.run(agent, input, options);
    turn.items = result.history;
    while (result.interruptions.length === 0) {
      const message = await session.sendBack(result.finalOutput ?? "", turn.items, options.signal);
      if (message === undefined) break;
      const sentBack: AgentInputItem = { role: "user", content: message };
      turn.items = [...turn.items, sentBack];
      // Where the SDK or the provider keeps the earlier items, it gets only the new one.
      const isKept = options.session ?? options.conversationId ?? options.previousResponseId;
      const items = isKept ? [sentBack] : [...result.history, sentBack];
      options = optionsAfter(result, options);
      result = await super.run(result.lastAgent ?? agent, items, options);
      turn.items = [...turn.items, ...result.output];
    }
    return result;
  }
}

function optionsAfter(result: Result, options: Options): Options {
  const { previousResponseId, maxTurns } = options;
  return {
    ...options,
    context: result.runContext,
    previousResponseId: previousResponseId && result.lastResponseId,
    maxTurns: maxTurns && maxTurns - result.rawResponses.length,
  };
}
