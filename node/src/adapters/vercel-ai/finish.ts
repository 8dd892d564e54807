// Finish gates around `generateText`. The SDK has no hook that can send an agent back.

import type { ModelMessage } from "ai";
import { field } from "../../conversation.js";
import type { Gates } from "../../gates.js";
import type { CallOptions } from "../../session.js";

/** The result of `generateText`, or of an agent's `generate`. */
export interface Generated {
  text: string;
  steps: readonly { content: readonly { type: string }[] }[];
  response: { messages: ModelMessage[] };
  /** In version 7, whose `response` has only the last step's. */
  responseMessages?: ModelMessage[];
}

export interface Finished<Result> {
  /** That of the last time that the agent ran. */
  result: Result;
  /** The whole conversation, to go on from. */
  messages: ModelMessage[];
}

/**
 * Runs the agent until the finish gates let it stop, or it waits for an approval or for a client's
 * tool: `untilFinished(gates, messages, (messages) => agent.generate({ messages }))`.
 */
export async function untilFinished<Result extends Generated>(
  gates: Gates,
  conversation: ModelMessage[],
  generate: (messages: ModelMessage[]) => PromiseLike<Result>,
  { signal }: CallOptions = {},
): Promise<Finished<Result>> {
  const session = gates.current();
  let messages = conversation;
  for (;;) {
    const result = await generate(messages);
    messages = [...messages, ...(result.responseMessages ?? result.response.messages)];
    if (isPaused(result)) return { result, messages };
    const message = await session.sendBack(result.text, messages, signal);
    if (message === undefined) return { result, messages };
    messages = [...messages, { role: "user", content: message }];
  }
}

/** Whether a call of the last step has yet to get its result. */
function isPaused({ steps }: Generated): boolean {
  const parts = steps.at(-1)?.content ?? [];
  const isDenial = (part: { type: string }) =>
    part.type === "tool-approval-response" && field(part, "approved") === false;
  const calls = parts.filter(({ type }) => type === "tool-call");
  const ends = parts.filter(
    (part) => part.type === "tool-result" || part.type === "tool-error" || isDenial(part),
  );
  return calls.length > ends.length;
}
