// How a LangChain tool's call has ended.

import { ToolMessage } from "@langchain/core/messages";
import { isCommand, isGraphBubbleUp, isParentCommand } from "@langchain/langgraph";
import { type Outcome, outcomeOfError } from "../../attempt.js";
import { field } from "../../conversation.js";

export function outcomeOfReply(reply: unknown, callId: string | undefined): Outcome {
  const message = isCommand(reply) ? messageIn(reply.update, callId) : reply;
  if (!ToolMessage.isInstance(message)) return { result: message };
  return { result: resultOf(message), ok: message.status === "error" ? false : undefined };
}

export function outcomeOfFailure(error: unknown): Outcome {
  // The tool has done its work, and hands over to the graph above.
  if (isParentCommand(error)) return { result: null };
  // A tool that pauses starts again when the run resumes, and is decided again then.
  return isGraphBubbleUp(error) ? "not run" : outcomeOfError(error);
}

/** A command's update is an object, or a list of its entries. */
function messageIn(update: unknown, callId: string | undefined): unknown {
  const messages = field(Array.isArray(update) ? Object.fromEntries(update) : update, "messages");
  return [messages].flat().find((message) => field(message, "tool_call_id") === callId);
}

/** An MCP tool's result is put together again, so that it reads as it does behind the proxy. */
function resultOf({ content, artifact }: ToolMessage): unknown {
  const artifacts: unknown[] = Array.isArray(artifact) ? artifact : [];
  const structured = artifacts.find((one) => field(one, "type") === "mcp_structured_content");
  const resources = artifacts.filter((one) => field(one, "type") === "resource");
  if (structured === undefined && resources.length === 0) return content;
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
  return { content: [...blocks, ...resources], structuredContent: field(structured, "data") };
}
