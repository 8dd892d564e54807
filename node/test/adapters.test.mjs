// What every adapter does alike, inside its framework.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import * as langchain from "./frameworks/langchain.mjs";
import * as openai from "./frameworks/openai-agents.mjs";
import {
  ADDRESS,
  EIGHTY,
  history,
  NOTHING,
  ORDER,
  REFUND,
  SHOP,
  TICKET,
} from "./frameworks/shop.mjs";
import * as vercel from "./frameworks/vercel-ai.mjs";
import { bothWays, local, quiet, ROOT } from "./rig.mjs";

const FRAMEWORKS = { "vercel-ai": vercel, "openai-agents": openai, langchain };
const send = { name: "send", schema: ADDRESS, run: () => "Sent." };
const SENDS = [[["send", { to: "ann@example.com" }]], [["send", { to: "eve@example.com" }]]];

for (const [name, { converse }] of Object.entries(FRAMEWORKS)) {
  const inSession = (job, options) => job.gates.session("s", options).run(() => converse(job));

  bothWays(`${name}: a reused tool-call id does not get past a cap`, SHOP, async (gates) => {
    const tools = [{ name: "refund", schema: REFUND, run: () => sleep(20, "Refunded.") }];
    const refund = () => inSession({ gates, tools, script: [[["refund", EIGHTY, "same"]]] });
    const runs = await Promise.all([refund(), refund(), refund()]);
    assert.deepEqual(runs.flatMap(({ told }) => told).sort(), [
      "Over 100.",
      "Over 100.",
      "Refunded.",
    ]);
    assert.deepEqual(new Set(runs.map(({ reply }) => reply)), new Set(["Done."]));
  });

  bothWays(`${name}: rules see the arguments after validation`, SHOP, async (gates) => {
    const schema = z.object({
      order: z.string().overwrite((day) => new Date(day)),
      amount: z.number().overwrite((tens) => tens * 10),
    });
    const tools = [{ name: "refund", schema, run: ({ amount }) => `Refunded ${amount}.` }];
    const script = [11, 10].map((amount) => [["refund", { order: "2027-01-31", amount }]]);
    const { told } = await inSession({ gates, tools, script });
    assert.deepEqual(told, ["Over 100.", "Refunded 100."]);
  });

  bothWays(`${name}: the history has each end, and the run goes on`, SHOP, async (gates) => {
    const ends = [
      () => "Read.",
      () => Promise.reject(new Error("declined")),
      () => Promise.reject(new DOMException("late", "TimeoutError")),
      () => ({ content: [{ type: "text", text: "No such order." }], isError: true }),
    ];
    const script = ends.map(() => [["read", {}]]);
    const tools = [{ name: "read", schema: NOTHING, run: () => ends.shift()() }];
    assert.equal((await inSession({ gates, tools, script })).reply, "Done.");
    assert.equal(await history(gates), "ok failed pending failed.");
  });

  test(`${name}: an aborted call stays pending, and its lock runs out`, async () => {
    const gates = local(SHOP);
    const abort = new AbortController();
    const run = () => {
      abort.abort();
      return new Promise(() => {});
    };
    const tools = [{ name: "refund", schema: REFUND, run }];
    const job = { gates, tools, script: [[["refund", EIGHTY]]], signal: abort.signal };
    await assert.rejects(inSession(job), /abort/i);
    assert.equal(await history(gates), "pending.");
    assert.match((await gates.session("t").decide("refund", EIGHTY)).message, /may have/);
  });

  for (const [innerName, inner] of Object.entries(FRAMEWORKS)) {
    test(`${name}: a ${innerName} agent in a tool gets the conversation and the session`, async () => {
      const gates = local(SHOP);
      let told;
      async function run() {
        const prompt = "Write to eve@example.com";
        ({ told } = await inner.converse({ gates, tools: [send], script: SENDS, prompt }));
        return "Delegated.";
      }
      const tools = [{ name: "delegate", schema: NOTHING, run }];
      const prompt = "Write to ann@example.com";
      const job = { gates, tools, script: [[["delegate", {}]]], prompt, id: "s" };
      await (name === "vercel-ai" ? inSession(job) : converse(job));
      assert.deepEqual(told, ["Sent.", "Unknown."]);
      assert.equal(await history(gates), "ok ok.");
    });
  }

  test(`${name}: the session's own \`confirm\` asks in place of the framework`, async () => {
    const tools = [{ name: "cancel", schema: ORDER, run: () => "Cancelled." }];
    const script = ["A", "B"].map((order) => [["cancel", { order }]]);
    const confirm = ({ message }) => message === "Cancel A?";
    const { told } = await inSession({ gates: local(SHOP), tools, script }, { confirm });
    assert.equal(told[0], "Cancelled.");
    assert.match(told[1], /user/);
  });

  bothWays(`${name}: a finish gate sends the agent back`, TICKET, async (gates) => {
    const { reply } = await inSession({ gates, tools: [], script: ["Bye.", "See ticket 7."] });
    assert.equal(reply, "See ticket 7.");
  });

  test(`${name}: with no session, a stubborn agent still stops at the cap`, async () => {
    const errors = [];
    const gates = local(TICKET, { logger: { ...quiet, error: (line) => errors.push(line) } });
    const { reply } = await converse({ gates, tools: [], script: ["1", "2", "3", "4"] });
    assert.equal(reply, "3");
    assert.match(errors.join(), /though gate ticket objects/);
  });

  test(`${name}: an agent in a tool has no finish gates`, async () => {
    const gates = local(TICKET);
    const run = async () => (await converse({ gates, tools: [], script: ["Found it."] })).reply;
    const tools = [{ name: "delegate", schema: NOTHING, run }];
    const { told } = await inSession({ gates, tools, script: [[["delegate", {}]], "A ticket."] });
    assert.deepEqual(told, ["Found it."]);
  });
}

test("an ESM adapter gives the outer conversation to gates from the CommonJS build", async () => {
  const { load } = createRequire(import.meta.url)("forestall");
  const gates = load({ text: `version: 1${SHOP}` }, { store: ":memory:", logger: quiet });
  const script = SENDS.slice(1);
  const prompt = "Write to eve@example.com";
  const run = async () => (await vercel.converse({ gates, tools: [send], script, prompt })).told[0];
  const tools = [{ name: "delegate", schema: NOTHING, run }];
  const { told } = await gates
    .session()
    .run(() => vercel.converse({ gates, tools, script: [[["delegate", {}]]] }));
  assert.deepEqual(told, ["Unknown."]);
});

test("each adapter loads as CommonJS, and none loads the native engine", () => {
  const program = `
    const names = ${JSON.stringify(Object.keys(FRAMEWORKS))};
    const exported = names.map((name) => Object.keys(require("forestall/" + name)).sort());
    const native = Object.keys(require.cache).filter((path) => path.includes("node/native"));
    console.log(JSON.stringify({ exported, native }));`;
  const flags = ["--input-type=commonjs", "-e", program];
  assert.deepEqual(JSON.parse(execFileSync(process.execPath, flags, { cwd: ROOT })), {
    exported: [
      ["guard", "untilFinished"],
      ["GatedRunner", "gatedTool", "guardServer"],
      ["finishMiddleware", "guard"],
    ],
    native: [],
  });
});

test("gated tools keep their types", () => {
  const flags = "--noEmit --strict --skipLibCheck --module nodenext --types node".split(" ");
  const tsc = `${ROOT}/node_modules/.bin/tsc`;
  const { stdout, status } = spawnSync(tsc, [...flags, "node/test/types.mts"], { cwd: ROOT });
  assert.equal(status, 0, String(stdout));
});
