// LangChain with a scripted model. A step of a script is a reply, or a list of calls.

import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { finishMiddleware, guard } from "forestall/langchain";
import { AIMessage, createAgent, ToolMessage, tool } from "langchain";

class ScriptedModel extends BaseChatModel {
  constructor(script) {
    super({});
    this.steps = [...script];
  }

  _llmType() {
    return "scripted";
  }

  bindTools() {
    return this;
  }

  async _generate() {
    const step = this.steps.shift() ?? "Done.";
    const callOf = ([name, args, id = crypto.randomUUID()]) => ({ name, args, id });
    const message = new AIMessage(
      typeof step === "string" ? step : { content: "", tool_calls: step.map(callOf) },
    );
    return { generations: [{ text: message.text, message }] };
  }
}

export const scripted = (script) => new ScriptedModel(script);

export const resultsIn = ({ messages }) => messages.filter(ToolMessage.isInstance);

export async function converse({ gates, tools, script, prompt = "Hello.", signal, id }) {
  const built = tools.map(({ name, schema, run }) => tool(run, { name, schema }));
  const agent = createAgent({
    model: scripted(script),
    tools: guard(gates, built),
    middleware: [finishMiddleware(gates)],
  });
  const config = { signal, configurable: { thread_id: id } };
  const state = await agent.invoke({ messages: prompt }, config);
  return { told: resultsIn(state).map(({ text }) => text), reply: state.messages.at(-1).text };
}
