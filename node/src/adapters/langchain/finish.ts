// Finish gates at the end of an agent's run.

import { HumanMessage } from "@langchain/core/messages";
import { getConfig } from "@langchain/langgraph";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { field } from "../../conversation.js";
import type { Gates } from "../../gates.js";
import { isInsideTool, messagesOf, threadOf } from "./current-run.js";

/** Runs the finish gates: `createAgent({ middleware: [finishMiddleware(gates)] })`. */
export function finishMiddleware(gates: Gates): AgentMiddleware<undefined, undefined, unknown> {
  return createMiddleware({
    name: "ForestallFinish",
    afterAgent: {
      canJumpTo: ["model"],
      async hook(state, { signal }) {
        const config = getConfig();
        if (isInsideTool(config)) return undefined;
        const output = field(state, "structuredResponse") ?? state.messages.at(-1)?.text ?? "";
        const session = gates.current(threadOf(config));
        const message = await session.sendBack(output, messagesOf(state) ?? [], signal);
        if (message === undefined) return undefined;
        return { messages: [new HumanMessage(message)], jumpTo: "model" };
      },
    },
  });
}
