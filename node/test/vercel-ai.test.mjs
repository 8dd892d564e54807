// What is particular to the Vercel AI SDK: approvals in the history, and streams.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { Rejected } from "forestall";
import { guard, untilFinished } from "forestall/vercel-ai";
import { EIGHTY, HELD, history, NOTHING, ORDER, REFUND, SHOP, TICKET } from "./frameworks/shop.mjs";
import { converse, outputsSeenBy, scripted } from "./frameworks/vercel-ai.mjs";
import { bothWays, local } from "./rig.mjs";

const HELLO = [{ role: "user", content: "Hello." }];

/** A server's handler for the messages that a client sends. */
function chat(gates, settings) {
  const cancelled = [];
  const execute = ({ order }) => cancelled.push(order) && "Cancelled.";
  const tools = guard(gates, { cancel: tool({ inputSchema: ORDER, execute, ...settings }) });
  async function send(messages, script = [], id = "s") {
    const model = scripted(script);
    const result = await gates
      .session(id)
      .run(() => generateText({ model, tools, messages, stopWhen: stepCountIs(9) }));
    return { result, told: outputsSeenBy(model).at(-1) };
  }
  /** The messages with the user's answer to a request for approval. */
  async function answered(order, approved = true) {
    const { result } = await send(HELLO, [[["cancel", { order }]]]);
    const { approvalId } = result.content.find(({ type }) => type === "tool-approval-request");
    const content = [{ type: "tool-approval-response", approvalId, approved }];
    return [...HELLO, ...result.response.messages, { role: "tool", content }];
  }
  return { cancelled, send, answered };
}

const withOrder = (messages, order) =>
  JSON.parse(JSON.stringify(messages).replace('"order":"A"', `"order":"${order}"`));

bothWays("a yes runs the call, and its replay does not", SHOP, async (gates) => {
  const { cancelled, send, answered } = chat(gates);
  const messages = await answered("A");
  assert.deepEqual(cancelled, []);
  assert.equal((await send(messages)).told.value, "Cancelled.");
  assert.match((await send(messages)).told.value, HELD);
  assert.match((await send(messages)).told.value, HELD);
  assert.deepEqual(cancelled, ["A"]);
});

bothWays("a yes fits no other arguments and no other session", SHOP, async (gates) => {
  const { cancelled, send, answered } = chat(gates);
  const messages = await answered("A");
  for (const _ of ["once", "again"]) {
    assert.match((await send(withOrder(messages, "B"))).told.value, HELD);
    assert.match((await send(messages, [], "t")).told.value, HELD);
  }
  assert.deepEqual(cancelled, []);
});

test("version 6 still denies an approval of a call that needed none", async (t) => {
  const { version } = createRequire(import.meta.url)("ai/package.json");
  if (!version.startsWith("6.")) return t.skip("later versions run such a call");
  const { cancelled, send, answered } = chat(local(SHOP));
  const { told } = await send(withOrder(await answered("A"), "draft"));
  assert.deepEqual([told.type, cancelled], ["execution-denied", []]);
});

test("a no runs nothing, and after a yes the gates run on fresh facts", async () => {
  const gates = local(SHOP);
  const { cancelled, send, answered } = chat(gates);
  assert.equal((await send(await answered("A", false))).told.type, "execution-denied");
  const messages = await answered("B");
  await gates.session("s").call("ship", {}, () => "Shipped.");
  assert.deepEqual((await send(messages)).told, { type: "error-text", value: "It has shipped." });
  assert.deepEqual(cancelled, []);
});

test("a tool's own approval is kept, and one yes answers a rule too", async () => {
  const { cancelled, send, answered } = chat(local(SHOP), { needsApproval: true });
  for (const order of ["draft", "A"]) await send(await answered(order));
  assert.deepEqual(cancelled, ["draft", "A"]);
});

test("an agent inside a tool cannot ask, so its call is held", async () => {
  const gates = local(SHOP);
  const run = async () =>
    (await chat(gates).send(HELLO, [[["cancel", { order: "A" }]]])).told.value;
  const tools = [{ name: "delegate", schema: NOTHING, run }];
  const { told } = await converse({ gates, tools, script: [[["delegate", {}]]] });
  assert.match(told[0], HELD);
});

test("a run that waits for an approval has not finished", async () => {
  const gates = local(TICKET);
  const cancel = tool({ inputSchema: ORDER, needsApproval: true, execute: assert.fail });
  const model = scripted([[["cancel", { order: "A" }]]]);
  const { messages } = await untilFinished(gates, HELLO, (messages) =>
    generateText({ model, tools: guard(gates, { cancel }), messages }),
  );
  assert.equal(messages.at(-1).content.at(-1).type, "tool-approval-request");
});

/** The results and errors of two refunds, in a stream that is read outside the session. */
async function streamed(gates, execute) {
  const tools = guard(gates, { refund: tool({ inputSchema: REFUND, execute }) });
  const model = scripted([[["refund", EIGHTY]], [["refund", EIGHTY]]]);
  const { fullStream } = gates
    .session("s")
    .run(() => streamText({ model, tools, messages: HELLO, stopWhen: stepCountIs(9) }));
  const seen = [];
  for await (const part of fullStream) {
    if (part.type === "tool-result") seen.push(part.preliminary ? `(${part.output})` : part.output);
    if (part.type === "tool-error") seen.push(part.error);
  }
  return seen;
}

test("a streaming tool's call is open until its last result", async () => {
  const gates = local(SHOP);
  async function* steps() {
    yield "Started.";
    await sleep(10);
    yield await history(gates);
  }
  const [first, second, last, error] = await streamed(gates, steps);
  assert.deepEqual([first, second, last], ["(Started.)", "(pending.)", "pending."]);
  assert.ok(error instanceof Rejected);
  assert.equal(await history(gates), "ok.");
});

test("a stream that throws has failed, also behind a plain function", async () => {
  const error = new Error("declined");
  async function* steps() {
    yield "Started.";
    throw error;
  }
  const gates = local(SHOP);
  assert.deepEqual(await streamed(gates, steps), ["(Started.)", error, "(Started.)", error]);
  assert.deepEqual(await streamed(gates, () => steps()), [error, error]);
  assert.equal(await history(gates), "failed failed failed failed.");
});

test("a tool that the client runs is refused, and not left ungated", () => {
  const tools = { locate: tool({ inputSchema: NOTHING }) };
  assert.throws(() => guard(local(SHOP), tools), /`locate` has no `execute`/);
});
