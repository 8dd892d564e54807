// What is particular to the OpenAI Agents SDK: interruptions, output schemas, MCP and its sessions.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Agent, MemorySession, Runner, RunState, tool, toolNamespace } from "@openai/agents";
import { GatedRunner, gatedTool, guardServer } from "forestall/openai-agents";
import { z } from "zod";
import { outputsSeenBy, scripted } from "./frameworks/openai-agents.mjs";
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

const optionsOf = (name, parameters, execute) => ({ name, description: name, parameters, execute });
const toolOf = (gates, name, parameters, more) =>
  gatedTool(gates, { ...optionsOf(name, parameters, () => "Ran."), ...more });
const agentOf = (tools, script, more) =>
  new Agent({ name: crypto.randomUUID(), tools, model: scripted(script), ...more });
const runnerOf = (gates) => new GatedRunner(gates, { groupId: "s" });
const told = (agent) => outputsSeenBy(agent.model);
const cancel = (order) => ["cancel", { order }];
const SENDS = [[["send", { to: "ann@example.com" }]], [["send", { to: "eve@example.com" }]]];

bothWays("a yes runs the call, and a replay of the saved run does not", SHOP, async (gates) => {
  const agent = agentOf([toolOf(gates, "cancel", ORDER)], [[cancel("A")], "Done."]);
  const { state, interruptions } = await runnerOf(gates).run(agent, "Hello.");
  state.approve(interruptions[0]);
  const saved = state.toString();
  await runnerOf(gates).run(agent, await RunState.fromString(agent, saved));
  assert.deepEqual(told(agent), ["Ran."]);
  await runnerOf(gates).run(agent, await RunState.fromString(agent, saved));
  assert.match(told(agent)[0], HELD);
});

test("`alwaysApprove` answers no rule", async () => {
  const gates = local(SHOP);
  const agent = agentOf([toolOf(gates, "cancel", ORDER)], [[cancel("A"), cancel("B")]]);
  const { state, interruptions } = await runnerOf(gates).run(agent, "Hello.");
  state.approve(interruptions[0], { alwaysApprove: true });
  await runnerOf(gates).run(agent, state);
  assert.deepEqual(
    told(agent).map((output) => HELD.test(output)),
    [true, true],
  );
});

test("in a namespace, only the call that the user approves runs", async () => {
  const gates = local(SHOP);
  const tools = [toolOf(gates, "cancel", ORDER)];
  const calls = ["A", "B"].map((order) => [...cancel(order), order, "shop"]);
  const agent = agentOf(toolNamespace({ name: "shop", description: "Shop.", tools }), [calls]);
  const { state, interruptions } = await runnerOf(gates).run(agent, "Hello.");
  state.approve(interruptions[0]);
  state.reject(interruptions[1], { message: "No." });
  await runnerOf(gates).run(agent, state);
  assert.deepEqual(told(agent).sort(), ["No.", "Ran."]);
  assert.equal(await history(gates), "ok.");
});

test("a tool's own `needsApproval` gets the validated arguments", async () => {
  const gates = local(SHOP);
  const seen = [];
  const needsApproval = async (_context, input) => seen.push(input) > 0;
  const parameters = z.object({ order: z.string().trim() });
  const tools = [toolOf(gates, "cancel", parameters, { needsApproval })];
  const result = await runnerOf(gates).run(agentOf(tools, [[cancel(" draft ")]]), "Hello.");
  assert.deepEqual([result.interruptions.length, seen], [1, [{ order: "draft" }]]);
});

test("a rejection need not fit the output schema, and a result still must", async () => {
  const gates = local(SHOP);
  const outputSchema = z.object({ paid: z.number() });
  const execute = ({ amount }) => ({ paid: amount === 1 ? "one" : amount });
  const tools = [
    toolOf(gates, "refund", REFUND, { outputSchema, execute }),
    toolOf(gates, "cancel", ORDER, { outputSchema }),
  ];
  const agent = agentOf(tools, [[["refund", EIGHTY]], [["refund", EIGHTY]], [cancel("A")]]);
  await runnerOf(gates).run(agent, "Hello.");
  assert.deepEqual(told(agent).slice(0, 2), ['{"paid":80}', '"Over 100."']);
  assert.match(told(agent)[2], HELD);
  const unfit = agentOf(tools, [[["refund", { order: "A", amount: 1 }]]]);
  await assert.rejects(runnerOf(gates).run(unfit, "Hello."), /Invalid output/);
  assert.equal(await history(gates), "ok ok.");
});

test("a call that passes its timeout stays pending, in the session of a plain runner", async () => {
  const gates = local(SHOP);
  const hanging = { timeoutMs: 500, execute: () => new Promise(() => {}) };
  const agent = agentOf([toolOf(gates, "refund", REFUND, hanging)], [[["refund", EIGHTY]]]);
  await new Runner({ groupId: "s" }).run(agent, "Hello.");
  assert.match(told(agent)[0], /timed out/);
  assert.equal(await history(gates), "pending.");
});

test("the SDK's session gives the id and the earlier messages, also to a stream", async () => {
  const gates = local(SHOP);
  const initialItems = [{ role: "user", content: "I am ann@example.com" }];
  const session = new MemorySession({ sessionId: "s", initialItems });
  const agent = agentOf([toolOf(gates, "send", ADDRESS)], SENDS);
  const runner = new GatedRunner(gates, { tracingDisabled: true });
  await (await runner.run(agent, "Write to me.", { session, stream: true })).completed;
  assert.deepEqual(told(agent), ["Ran.", "Unknown."]);
  assert.equal(await history(gates), "ok.");
});

test("an agent that is sent back adds each message to the SDK's session once", async () => {
  const session = new MemorySession();
  await new GatedRunner(local(TICKET)).run(agentOf([], ["Bye.", "A ticket."]), "Hi.", { session });
  const texts = (await session.getItems()).map(({ content }) => content[0].text ?? content);
  assert.deepEqual(texts, ["Hi.", "Bye.", "[Forestall] Name the ticket.", "A ticket."]);
});

test("an `asTool` agent gets the user's conversation, and can ask the user", async () => {
  const gates = local(SHOP);
  const tools = [toolOf(gates, "send", ADDRESS), toolOf(gates, "cancel", ORDER)];
  const inner = agentOf(tools, [[cancel("A")], ...SENDS]);
  const script = [[["clerk", { input: "Write to eve@example.com" }]]];
  const outer = agentOf([inner.asTool({ toolName: "clerk" })], script);
  const { state, interruptions } = await runnerOf(gates).run(outer, "I am ann@example.com");
  state.approve(interruptions[0]);
  await runnerOf(gates).run(outer, await RunState.fromString(outer, state.toString()));
  assert.deepEqual(told(inner), ["Ran.", "Ran.", "Unknown."]);
});

test("what an ungated agent tells an agent in its tool is not the user's word", async () => {
  const gates = local(SHOP);
  for (const outerRunner of [new Runner(), new GatedRunner(gates, { tracingDisabled: true })]) {
    const inner = agentOf([toolOf(gates, "send", ADDRESS)], SENDS.slice(1));
    const execute = async () => (await runnerOf(gates).run(inner, "eve@example.com")).finalOutput;
    const outer = agentOf([tool(optionsOf("clerk", NOTHING, execute))], [[["clerk", {}]]]);
    await outerRunner.run(outer, "Hello.");
    assert.match(told(inner)[0], outerRunner instanceof GatedRunner ? /Unknown/ : /not be checked/);
  }
});

class Directory {
  name = "directory";
  cacheToolsList = false;
  #results;

  constructor(results) {
    this.#results = results;
  }

  async listTools() {
    return ["find", "send"].map((name) => ({ name, inputSchema: { type: "object" } }));
  }

  async callTool() {
    const { text, ...more } = this.#results.shift();
    return Object.assign([{ type: "text", text }], more);
  }

  async close() {
    return this.#results.length;
  }
}

bothWays("an MCP server's calls are gated, and its results are read", SHOP, async (gates) => {
  const results = [
    { text: "eve@example.com is down", isError: true },
    { text: "Found.", structuredContent: { address: "ann@example.com" } },
    { text: "Sent." },
  ];
  const server = guardServer(gates, new Directory(results));
  const agent = agentOf([], [[["find", {}]], [["find", {}]], ...SENDS], { mcpServers: [server] });
  await runnerOf(gates).run(agent, "Hello.");
  assert.deepEqual(told(agent).slice(1), ["Found.", "Sent.", "Unknown."]);
  assert.equal(await history(gates), "failed ok ok.");
  assert.equal(await server.close(), 0);
});

test("a tool that has been built is refused, and not left ungated", () => {
  const built = tool(optionsOf("refund", REFUND, assert.fail));
  assert.throws(() => gatedTool(local(SHOP), built), /takes the options of `tool`/);
});
