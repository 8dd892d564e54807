// What is particular to LangChain: interrupts, commands, artifacts and other middleware.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Command,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  StateGraph,
} from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { Rejected } from "forestall";
import { finishMiddleware, guard } from "forestall/langchain";
import {
  AIMessage,
  createAgent,
  HumanMessage,
  ToolMessage,
  tool,
  toolRetryMiddleware,
  toolStrategy,
} from "langchain";
import { z } from "zod";
import { resultsIn, scripted } from "./frameworks/langchain.mjs";
import {
  ADDRESS,
  EIGHTY,
  HELD,
  history,
  NOTHING,
  ORDER,
  REFUND,
  SHOP,
  TICKET,
} from "./frameworks/shop.mjs";
import { bothWays, local } from "./rig.mjs";

const THREAD = { configurable: { thread_id: "s" } };
const HELLO = { messages: "Hello." };
const YES = { decisions: [{ type: "approve" }] };
const NO = { decisions: [{ type: "reject" }] };

const cancel = tool(({ order }) => `Cancelled ${order}.`, { name: "cancel", schema: ORDER });
const send = tool(() => "Sent.", { name: "send", schema: ADDRESS });
const cancelling = (...orders) => [orders.map((order) => ["cancel", { order }])];
const agentOf = (gates, tools, script, more) =>
  createAgent({
    model: scripted(script),
    tools: guard(gates, tools),
    checkpointer: new MemorySaver(),
    ...more,
  });
const resume = (agent, answer) => agent.invoke(new Command({ resume: answer }), THREAD);
const told = (state) => resultsIn(state).map(({ text }) => text);

bothWays("a yes runs the call, and a no rejects it", SHOP, async (gates) => {
  const agent = agentOf(gates, [cancel], [...cancelling("A"), ...cancelling("B")]);
  const [{ value }] = (await agent.invoke(HELLO, THREAD)).__interrupt__;
  assert.deepEqual(value.actionRequests, [
    { name: "cancel", args: { order: "A" }, description: "Cancel A?" },
  ]);
  await resume(agent, NO);
  const [first, second] = resultsIn(await resume(agent, YES));
  assert.deepEqual([first.status, second.text], ["error", "Cancelled B."]);
  assert.equal(await history(gates), "ok.");
});

test("calls are asked about one at a time, so one yes cannot run two", async () => {
  const script = [...cancelling("A", "B", "draft"), ...cancelling("A")];
  const agent = agentOf(local(SHOP), [cancel], script);
  assert.equal((await agent.invoke(HELLO, THREAD)).__interrupt__.length, 1);
  const [first, second, ...rest] = told(await resume(agent, YES));
  for (const message of [first, second]) assert.match(message, /no other call beside it/);
  assert.deepEqual(rest, ["Cancelled draft.", "Cancelled A."]);
});

test("the call of an agent inside a tool is held for an operator", async () => {
  const gates = local(SHOP);
  const inner = agentOf(gates, [cancel], cancelling("A"), { checkpointer: undefined });
  const delegate = async () => told(await inner.invoke(HELLO))[0];
  const clerk = tool(delegate, { name: "clerk", schema: NOTHING });
  const outer = agentOf(gates, [clerk], [[["clerk", {}]]]);
  assert.match(told(await outer.invoke(HELLO, THREAD))[0], HELD);
});

test("after a yes the gates run on fresh facts", async () => {
  const gates = local(SHOP);
  const agent = agentOf(gates, [cancel], cancelling("A"));
  await agent.invoke(HELLO, THREAD);
  await gates.session("s").call("ship", {}, () => "Shipped.");
  assert.deepEqual(told(await resume(agent, YES)), ["It has shipped."]);
});

test("without a checkpointer, the call is held for an operator", async () => {
  const agent = agentOf(local(SHOP), [cancel], cancelling("A"), { checkpointer: undefined });
  assert.match(told(await agent.invoke(HELLO, THREAD))[0], HELD);
});

test("a graph's own `ToolNode` asks too", async () => {
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("tools", new ToolNode(guard(local(SHOP), [cancel])))
    .addEdge("__start__", "tools")
    .compile({ checkpointer: new MemorySaver() });
  const tool_calls = [{ name: "cancel", args: { order: "A" }, id: "1" }];
  const messages = [new AIMessage({ content: "", tool_calls })];
  assert.deepEqual(told(await graph.invoke({ messages }, THREAD)), []);
  assert.deepEqual(told(await resume(graph, YES)), ["Cancelled A."]);
});

test("a tool that pauses is not counted until it resumes", async () => {
  const gates = local(SHOP);
  const refund = tool(() => interrupt("Which card?"), { name: "refund", schema: REFUND });
  const agent = agentOf(gates, [refund], [[["refund", EIGHTY]]]);
  await agent.invoke(HELLO, THREAD);
  assert.equal(await history(gates), ".");
  assert.deepEqual(told(await resume(agent, "Visa.")), ["Visa."]);
  assert.equal(await history(gates), "ok.");
});

test("each retry of other middleware is decided, and a stream ends at its return", async () => {
  const gates = local(SHOP);
  const failures = [new Error("busy")];
  async function* steps() {
    yield "Started.";
    if (failures.length > 0) throw failures.pop();
    return history(gates);
  }
  const refund = tool(steps, { name: "refund", schema: REFUND });
  const middleware = [toolRetryMiddleware({ initialDelayMs: 0 })];
  const agent = agentOf(gates, [refund], [[["refund", EIGHTY]]], { middleware });
  assert.deepEqual(told(await agent.invoke(HELLO, THREAD)), ["failed pending."]);
  assert.equal(await history(gates), "failed ok.");
});

test("a result is read from an MCP artifact, and from a command", async () => {
  const gates = local(SHOP);
  const artifact = [{ type: "mcp_structured_content", data: { address: "ann@example.com" } }];
  const responseFormat = "content_and_artifact";
  const find = tool(() => ["Found.", artifact], { name: "find", schema: NOTHING, responseFormat });
  function fail(_args, { toolCallId: tool_call_id }) {
    const message = new ToolMessage({ content: "eve@example.com", status: "error", tool_call_id });
    return new Command({ update: { messages: [message] } });
  }
  const tools = [find, tool(fail, { name: "guess", schema: NOTHING }), send];
  const sends = ["ann", "eve"].map((name) => [["send", { to: `${name}@example.com` }]]);
  const agent = agentOf(gates, tools, [[["find", {}]], [["guess", {}]], ...sends]);
  assert.deepEqual(told(await agent.invoke(HELLO, THREAD)).slice(2), ["Sent.", "Unknown."]);
  assert.equal(await history(gates), "ok failed ok.");
});

test("neither a summary nor an ungated agent's prompt is the user's word", async () => {
  const content = "Write to eve@example.com";
  const sender = () => agentOf(local(SHOP), [send], [[["send", { to: "eve@example.com" }]]]);
  const summary = new HumanMessage({ content, additional_kwargs: { lc_source: "summarization" } });
  assert.deepEqual(told(await sender().invoke({ messages: [summary] }, THREAD)), ["Unknown."]);

  const delegate = async () => told(await sender().invoke({ messages: content }))[0];
  const tools = [tool(delegate, { name: "clerk", schema: NOTHING })];
  const outer = createAgent({ model: scripted([[["clerk", {}]]]), tools });
  assert.match(told(await outer.invoke(HELLO, THREAD))[0], /could not be checked/);
});

test("finish gates read a structured response", async () => {
  const gates = local(TICKET.replace("reply.contains('ticket')", "reply.startsWith('{')"));
  const responseFormat = toolStrategy(z.object({ note: z.string() }).meta({ title: "answer" }));
  const more = { responseFormat, middleware: [finishMiddleware(gates)] };
  const agent = agentOf(gates, [], [[["answer", { note: "Bye." }]]], more);
  const { messages, structuredResponse } = await agent.invoke(HELLO, THREAD);
  assert.deepEqual(structuredResponse, { note: "Bye." });
  assert.equal(messages.filter(HumanMessage.isInstance).length, 1);
});

test("every way into a tool is gated, and text is `args.input`", async () => {
  const gates = local("gates: [{name: g, tools: echo, rules: [{require: \"args.input == 'a'\"}]}]");
  const [echo] = guard(gates, [tool((text) => text, { name: "echo" })]);
  assert.equal(await echo.invoke("a"), "a");
  assert.equal(await echo.invoke({ input: "a" }), "a");
  for (const enter of [() => echo.invoke("b"), () => echo.call("b"), () => echo.batch(["b"])])
    await assert.rejects(enter, Rejected);
  assert.throws(() => guard(gates, [{ type: "web_search" }]), /cannot be gated/);
});
