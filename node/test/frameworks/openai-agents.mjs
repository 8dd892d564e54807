// The OpenAI Agents SDK with a scripted model. A step of a script is a reply, or a list of calls.

import { Agent, setTraceProcessors } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { GatedRunner, gatedTool } from "forestall/openai-agents";

// Traces are still made, and are sent nowhere.
setTraceProcessors([]);

export function scripted(script) {
  const outputOf = (step) =>
    typeof step === "string"
      ? [assistantMessage(step)]
      : step.map(([name, args, callId = crypto.randomUUID(), namespace]) =>
          functionCall(name, args, { callId, namespace }),
        );
  return new ScriptedModel([...script, "Done."].map(outputOf));
}

/** The results in the model's latest prompt. */
export function outputsSeenBy(model) {
  const results = model.lastCall.request.input.filter(
    ({ type }) => type === "function_call_result",
  );
  return results.map(({ output }) => [output].flat()[0].text);
}

export async function converse({ gates, tools, script, prompt = "Hello.", signal, id }) {
  const gated = tools.map(({ name, schema, run }) =>
    gatedTool(gates, {
      name,
      description: name,
      parameters: schema,
      strict: Boolean(schema.parse),
      execute: run,
    }),
  );
  const model = scripted(script);
  const agent = new Agent({ name: "support", model, tools: gated });
  const result = await new GatedRunner(gates, { groupId: id }).run(agent, prompt, { signal });
  return { told: outputsSeenBy(model), reply: result.finalOutput };
}
