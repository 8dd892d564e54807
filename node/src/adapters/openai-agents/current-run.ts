// What a tool can learn of the run that calls it. The SDK passes it no id and no messages.

import { getCurrentTrace } from "@openai/agents";
import type { Source } from "../../conversation.js";
import { sharedStorage } from "../../shared-storage.js";
import type { FrameworkCall } from "../gated-call.js";

/**
 * That of the outermost `GatedRunner`, so the tools of an `asTool` agent see the user's.
 * @internal
 */
export const runConversation = sharedStorage<Source>("openaiRunConversation");

export const traceGroupId = () => getCurrentTrace()?.groupId ?? undefined;

export function currentRun(): Pick<FrameworkCall, "sessionId" | "conversation"> {
  return {
    sessionId: traceGroupId(),
    conversation: runConversation.getStore() ?? (() => undefined),
  };
}
