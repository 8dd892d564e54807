// The Vercel AI SDK with a scripted model. A step of a script is a reply, or a list of calls.

import { generateText, jsonSchema, simulateReadableStream, stepCountIs, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { guard, untilFinished } from "forestall/vercel-ai";

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

export function scripted(script) {
  const steps = [...script];
  function next() {
    const step = steps.shift() ?? "Done.";
    const isReply = typeof step === "string";
    const content = isReply
      ? [{ type: "text", text: step }]
      : step.map(([toolName, args, toolCallId = "1"]) => {
          return { type: "tool-call", toolName, toolCallId, input: JSON.stringify(args) };
        });
    const finishReason = { unified: isReply ? "stop" : "tool-calls" };
    return { content, finishReason, usage, warnings: [] };
  }
  async function doStream() {
    const { content, finishReason } = next();
    const calls = content.filter(({ type }) => type === "tool-call");
    const chunks = [...calls, { type: "finish", finishReason, usage }];
    return { stream: simulateReadableStream({ chunks }) };
  }
  async function doGenerate({ abortSignal }) {
    abortSignal?.throwIfAborted();
    return next();
  }
  return new MockLanguageModelV3({ doGenerate, doStream });
}

/** The results in the model's latest prompt. */
export function outputsSeenBy(model) {
  const { prompt } = model.doGenerateCalls.at(-1);
  const parts = prompt.flatMap(({ role, content }) => (role === "tool" ? content : []));
  // Version 7 puts an error's name before its message.
  return parts.map(({ output }) => ({
    ...output,
    value: output.value?.replace?.(/^Rejected: /, ""),
  }));
}

export async function converse({ gates, tools, script, prompt = "Hello.", signal }) {
  const entries = tools.map(({ name, schema, run }) => [
    name,
    tool({ inputSchema: schema.parse ? schema : jsonSchema(schema), execute: run }),
  ]);
  const model = scripted(script);
  const settings = {
    model,
    tools: guard(gates, Object.fromEntries(entries)),
    stopWhen: stepCountIs(9),
    abortSignal: signal,
  };
  const first = [{ role: "user", content: prompt }];
  const generate = (messages) => generateText({ ...settings, messages });
  const { result } = await untilFinished(gates, first, generate, { signal });
  return { told: outputsSeenBy(model).map(({ value }) => value), reply: result.text };
}
