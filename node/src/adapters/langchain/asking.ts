// Asking the user through an interrupt.

import { AIMessage } from "@langchain/core/messages";
import { interrupt, isGraphInterrupt } from "@langchain/langgraph";
import type { HITLRequest } from "langchain";
import type { Question } from "../../attempt.js";
import { field } from "../../conversation.js";
import { messagesOf } from "./current-run.js";

/**
 * In the shape of `humanInTheLoopMiddleware`, so that what answers that answers this. It gives
 * `undefined` where there is no checkpointer, or no graph, to resume from.
 */
export function askUser({ message, tool, args }: Question): boolean | undefined {
  const request: HITLRequest = {
    actionRequests: [{ name: tool, args, description: message }],
    reviewConfigs: [{ actionName: tool, allowedDecisions: ["approve", "reject"] }],
  };
  try {
    return isYes(interrupt(request));
  } catch (error) {
    if (isGraphInterrupt(error)) throw error;
    return undefined;
  }
}

function isYes(answer: unknown): boolean {
  const decisions = field(answer, "decisions");
  if (!Array.isArray(decisions)) return answer === true;
  return decisions.length === 1 && field(decisions[0], "type") === "approve";
}

/**
 * Whether the model has made other calls beside this one. LangGraph gives one `resume` value to
 * every task that waits for one, so a yes to one call would also answer for the others.
 */
export function hasSiblings(state: unknown): boolean {
  const calls = messagesOf(state)?.findLast(AIMessage.isInstance)?.tool_calls ?? [];
  return calls.length > 1;
}
