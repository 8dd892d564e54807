// Gated copies of the SDK's tools.

import { asSchema, type ModelMessage, type ToolSet } from "ai";
import { field, outerConversation } from "../../conversation.js";
import type { Gates } from "../../gates.js";
import { GatedCall } from "../gated-call.js";
import { isAsyncIterable, isStreaming, lastOf, streamOf } from "./streaming.js";

/** What versions 6 and 7 both tell a tool. */
interface CallOptions {
  toolCallId: string;
  messages: ModelMessage[];
  abortSignal?: AbortSignal;
}

interface RunnableTool {
  inputSchema: Parameters<typeof asSchema>[0];
  execute(input: unknown, options: CallOptions): unknown;
  needsApproval?: boolean | ((input: unknown, options: CallOptions) => PromiseLike<boolean>);
}

/**
 * Gated copies of the tools: `generateText({ tools: guard(gates, { refund }) })`. A blocked call is
 * a `tool-error` whose `error` is a `Rejected`. The SDK has no id for a conversation, so call it
 * inside `gates.session(id).run`.
 */
export function guard<Tools extends ToolSet>(gates: Gates, tools: Tools): Tools {
  const gated = Object.entries(tools).map(([name, tool]) => {
    if (typeof tool.execute !== "function") {
      throw new TypeError(
        `the tool \`${name}\` has no \`execute\`, so it cannot be gated: list it beside the guarded ones`,
      );
    }
    return [name, gatedCopy(gates, name, tool as RunnableTool)];
  });
  return Object.fromEntries(gated);
}

function gatedCopy(gates: Gates, name: string, tool: RunnableTool): RunnableTool {
  const callOf = (input: unknown, { messages, abortSignal }: CallOptions) =>
    new GatedCall(gates, {
      tool: name,
      input,
      signal: abortSignal,
      schema: () => asSchema(tool.inputSchema).jsonSchema,
      conversation: () => messages,
    });

  async function execute(input: unknown, options: CallOptions, emit?: (output: unknown) => void) {
    const call = callOf(input, options);
    const decision = await call.decide(isApproved(options) ? options.toolCallId : undefined);
    return call.run(decision, () => {
      const result = tool.execute(input, options);
      return isAsyncIterable(result) ? lastOf(result, emit) : result;
    });
  }

  async function needsApproval(input: unknown, options: CallOptions): Promise<boolean> {
    const own = tool.needsApproval;
    const toolAsks = Boolean(
      typeof own === "function" ? await own.call(tool, input, options) : own,
    );
    const call = callOf(input, options);
    // The request of an agent inside a tool would reach nobody.
    if (!call.mayAsk || outerConversation.getStore()) return toolAsks;
    // The SDK asks again about an approval in the history, which a client may have made up. To open
    // a question now would let that approval answer it.
    if (isApproved(options)) return toolAsks || !(await call.passesUnasked());
    return (await call.needsConfirmation(options.toolCallId)) || toolAsks;
  }

  return {
    ...tool,
    execute: isStreaming(tool.execute)
      ? (input, options) => streamOf((emit) => execute(input, options, emit))
      : (input, options) => execute(input, options),
    ...(gates.engine.mayAskUser(name) && { needsApproval }),
  };
}

/** Whether the messages end with a yes to this call, which has no result yet. */
function isApproved({ toolCallId, messages = [] }: CallOptions): boolean {
  const last = messages.at(-1);
  if (last?.role !== "tool") return false;
  const isOfCall = (part: unknown) => field(part, "toolCallId") === toolCallId;
  if (last.content.some((part) => part.type === "tool-result" && isOfCall(part))) return false;
  const approvalIds = messages
    .flatMap<unknown>(({ role, content }) => (role === "assistant" ? content : []))
    .filter((part) => field(part, "type") === "tool-approval-request" && isOfCall(part))
    .map((request) => field(request, "approvalId"));
  return last.content.some(
    (part) =>
      part.type === "tool-approval-response" &&
      part.approved &&
      approvalIds.includes(part.approvalId),
  );
}
