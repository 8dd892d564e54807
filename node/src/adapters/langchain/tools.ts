// Gated copies of tools. They are not middleware, because an agent with any `wrapToolCall` hook ends
// its run on a tool's error, where it would otherwise have told the model.

import { type ToolCall, ToolMessage } from "@langchain/core/messages";
import { ensureConfig, type RunnableConfig } from "@langchain/core/runnables";
import type { ClientTool } from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { interopParseAsync, isInteropZodSchema } from "@langchain/core/utils/types";
import { field } from "../../conversation.js";
import type { Gates } from "../../gates.js";
import { argsOf, GatedCall } from "../gated-call.js";
import { askUser, hasSiblings } from "./asking.js";
import { isInsideTool, messagesOf, threadOf } from "./current-run.js";
import { outcomeOfFailure, outcomeOfReply } from "./outcome.js";

interface RunnableTool {
  name: string;
  schema: Parameters<typeof toJsonSchema>[0];
  invoke(input: unknown, config?: RunnableConfig): Promise<unknown>;
}

/**
 * Gated copies of the tools, for `createAgent` or a `ToolNode`: `tools: guard(gates, [refund])`.
 * Calls belong to the session entered, or else to that of the run's `thread_id`. A blocked tool call
 * gives a message whose `status` is `"error"`. With plain arguments, it throws `Rejected`.
 */
export function guard<const Tools extends readonly ClientTool[]>(
  gates: Gates,
  tools: Tools,
): [...Tools] {
  return tools.map((tool) => gatedCopy(gates, tool as RunnableTool)) as [...Tools];
}

function gatedCopy(gates: Gates, tool: RunnableTool): RunnableTool {
  if (typeof tool.invoke !== "function") {
    throw new TypeError(
      "a tool that runs at the provider cannot be gated: list it beside the guarded ones",
    );
  }

  async function invoke(given: unknown, givenConfig?: RunnableConfig): Promise<unknown> {
    const config = ensureConfig(givenConfig);
    const state = field(config, "state");
    const toolCall = isToolCall(given) ? given : undefined;
    const input = await validated(tool, toolCall ? toolCall.args : given);
    const call = new GatedCall(gates, {
      tool: tool.name,
      input,
      sessionId: threadOf(config),
      signal: config.signal,
      schema: () => toJsonSchema(tool.schema),
      // A model wrote the messages of an agent inside a tool.
      conversation: () => (isInsideTool(config) ? undefined : messagesOf(state)),
    });
    const id = toolCall?.id;
    const ask = (message: string) => askUser({ message, tool: tool.name, args: argsOf(input) });
    // Agents inside tools may run side by side, and would then get each other's answers.
    const canAsk = id !== undefined && messagesOf(state) !== undefined && !isInsideTool(config);
    const decision = await (canAsk
      ? call.decideByAsking(id, hasSiblings(state) ? "later" : ask)
      : call.decide());
    if (!decision.allowed && id !== undefined) {
      const content = decision.message ?? "";
      return new ToolMessage({ content, name: tool.name, tool_call_id: id, status: "error" });
    }
    return call.run(decision, () => tool.invoke(given, givenConfig), {
      outcomeOf: (reply) => outcomeOfReply(reply, id),
      outcomeOfFailure,
    });
  }

  // `stream` and `batch` go through `invoke`. The older `call` would go around it.
  const copy = Object.create(Object.getPrototypeOf(tool));
  return Object.assign(copy, tool, { invoke, call: invoke });
}

const isToolCall = (input: unknown): input is ToolCall => field(input, "type") === "tool_call";

/** The arguments as the tool will get them: after its defaults, conversions and transforms. */
async function validated({ schema }: RunnableTool, args: unknown): Promise<unknown> {
  if (!isInteropZodSchema(schema)) return args;
  // The tool has its own words for arguments that do not fit.
  return interopParseAsync(schema, args).catch(() => args);
}
