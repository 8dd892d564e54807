// Compiled by `adapters.test.mjs`, and never run.

import { Agent, type MCPServerStdio } from "@openai/agents";
import * as ai from "ai";
import type { Gates } from "forestall/client";
import * as forLangchain from "forestall/langchain";
import { GatedRunner, gatedTool, guardServer } from "forestall/openai-agents";
import * as forVercel from "forestall/vercel-ai";
import * as langchain from "langchain";
import { z } from "zod";

declare const gates: Gates;
const schema = z.object({ amount: z.number() });

export async function vercel(model: ai.LanguageModel) {
  const refund = ai.tool({ inputSchema: schema, execute: ({ amount }) => ({ paid: amount }) });
  const tools = forVercel.guard(gates, { refund });
  const { result } = await forVercel.untilFinished(gates, [], (messages) =>
    ai.generateText({ model, tools, messages }),
  );
  result.staticToolResults[0].output.paid satisfies number;
  // @ts-expect-error
  result.staticToolResults[0].output.paid satisfies string;
}

export async function openai(server: MCPServerStdio) {
  const refund = gatedTool(gates, {
    name: "refund",
    description: "Refunds.",
    parameters: schema,
    execute({ amount }) {
      // @ts-expect-error
      amount satisfies string;
      return amount.toFixed(2);
    },
  });
  const mcpServers = [guardServer(gates, server)];
  const agent = new Agent({ name: "support", tools: [refund], mcpServers, outputType: schema });
  const runner = new GatedRunner(gates);
  (await runner.run(agent, "Hello.")).finalOutput?.amount satisfies number | undefined;
  (await runner.run(agent, "Hello.", { stream: true })).toTextStream();
}

export async function langchainAgent() {
  const refund = langchain.tool(({ amount }) => amount, { name: "refund", schema });
  const tools = forLangchain.guard(gates, [refund]);
  (await tools[0].invoke({ amount: 1 })) satisfies number;
  // @ts-expect-error
  await tools[0].invoke({ amount: "1" });
  const middleware = [forLangchain.finishMiddleware(gates)] as const;
  const agent = langchain.createAgent({ model: "any", tools, middleware, responseFormat: schema });
  (await agent.invoke({ messages: "Hello." })).structuredResponse.amount satisfies number;
}
