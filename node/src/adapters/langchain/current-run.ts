// What a graph's configuration and state say of the session and the conversation.

import type { RunnableConfig } from "@langchain/core/runnables";
import { field } from "../../conversation.js";

export function threadOf(config: RunnableConfig): string | undefined {
  return config.configurable?.thread_id?.toString();
}

/** Whether another agent's tool runs this one, though that agent may have no gates. */
export function isInsideTool(config: RunnableConfig): boolean {
  const nodes = String(config.metadata?.langgraph_checkpoint_ns ?? "").split("|");
  return nodes.slice(0, -1).some((caller) => caller.startsWith("tools:"));
}

/** Middleware marks the messages that it makes, such as a model's summary of earlier ones. */
export function messagesOf(state: unknown): unknown[] | undefined {
  const messages = Array.isArray(state) ? state : field(state, "messages");
  if (!Array.isArray(messages)) return undefined;
  return messages.filter((message) => !field(field(message, "additional_kwargs"), "lc_source"));
}
