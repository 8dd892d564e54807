// What only the engine in this process does.

import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { load, PolicyError, Rejected } from "forestall";
import { folderFor, latch, local, quiet, ROOT, told } from "./rig.mjs";

const COVERED = `
lookups:
  balance: {params: [id], snapshot: "state.balances[id]", timeout: 300ms, not_found: no such}
gates:
  - name: covered
    tools: refund
    rules: [{require: args.amount <= balance(args.id), message: "Only \${balance(args.id)}."}]
`;

const refund = (gates, id, amount = 50) => gates.session().decide("refund", { id, amount });

test("a lookup runs in its caller's context, with exact arguments and a time limit", async () => {
  const tenant = new AsyncLocalStorage();
  const seen = [];
  const balance = async (id) => {
    seen.push([tenant.getStore(), id]);
    if (id === "gone") throw new Error("No such account");
    return id === "slow" ? new Promise(() => {}) : 20n;
  };
  const gates = local(COVERED, { lookups: { balance } });
  assert.equal((await tenant.run("acme", () => refund(gates, 2n ** 63n - 1n))).message, "Only 20.");
  assert.deepEqual(seen, [["acme", 2n ** 63n - 1n]]);
  assert.match((await refund(gates, "gone")).message, /no such record/);
  assert.match((await refund(gates, "slow")).errors[0].message, /longer than 0.3s/);
});

test("the state is read anew, and an index reaches nothing inherited", async () => {
  const state = { balances: { ann: 10 } };
  const gates = local(COVERED, { state: async () => state });
  assert.equal((await refund(gates, "ann")).message, "Only 10.");
  state.balances = new Map([[7, 100]]);
  assert.equal((await refund(gates, "7")).verdict, "allow");
  state.balances = {};
  for (const id of ["constructor", "__proto__"])
    assert.match((await refund(gates, id)).message, /no such record/);
});

test("a predicate joins the gates, and a bug in it blocks nothing", async () => {
  const gates = local(COVERED, {
    state: { balances: { ann: 10, bob: 99 }, frozen: new Set(["ann"]) },
  });
  gates.gate(
    "not_frozen",
    { tools: "refund", before: "covered" },
    async (_, { id }, { frozen }) => !frozen.has(id) || "Frozen.",
  );
  gates.gate("buggy", { tools: ["ref*"] }, (_, args) => args.nothing.here);
  assert.equal((await refund(gates, "ann")).message, "Frozen.");
  const { verdict, errors } = await refund(gates, "bob");
  assert.deepEqual([verdict, errors[0].gate, errors[0].cause], ["allow", "buggy", "gate"]);
});

test("mistakes are named at once", () => {
  const isMistake = (words) => (error) =>
    error instanceof PolicyError && error.message.includes(words);
  assert.throws(() => local("gaets: []"), isMistake("gates"));
  assert.throws(() => load("absent.yaml"), isMistake("absent.yaml"));
  assert.throws(() => local(COVERED, { lookups: { balanse() {} } }), isMistake("balance"));
  assert.throws(
    () => local(COVERED).gate("g", { tools: "t", mode: "loud" }, () => {}),
    isMistake("loud"),
  );
  assert.throws(() => local(COVERED).guard("t", async function* () {}), /no generator/);
});

test("the event loop turns while a decision waits", async () => {
  const gates = local("gates: [{name: g, tools: t, lock: args.id, rules: [{require: 'true'}]}]");
  const session = gates.session();
  const holder = await session.decide("t", { id: 1 });
  const turned = latch();
  setTimeout(() => session.record(holder).then(turned.open), 20);
  assert.equal(await session.call("t", { id: 1 }, () => "Done."), "Done.");
  await turned.opened;
});

test("SQLite is read by another process, and the program still ends", (t) => {
  const folder = folderFor(t);
  const fill =
    "import sqlite3; sqlite3.connect('shop.db').executescript('create table a as select 9007199254740993 id, 20 n')";
  execFileSync("python3", ["-c", fill], { cwd: folder });
  const source =
    "sql: {database: shop.db, query: 'select n from a where id = :id'}, select: result.n";
  const policy = join(folder, "gates.yaml");
  writeFileSync(policy, `version: 1${COVERED.replace("timeout: 300ms", source)}`);
  const program = `
    const gates = require("forestall").load(process.argv[1], { store: ":memory:" });
    (async () => {
      for (const id of [9007199254740993n, 1]) console.log((await gates.session().decide("refund", { id, amount: 50 })).message);
    })();`;
  const printed = execFileSync(process.execPath, ["--input-type=commonjs", "-e", program, policy], {
    cwd: ROOT,
    timeout: 30_000,
  });
  assert.match(String(printed), /^Only 20\.\n.*no such record/);
});

test("CommonJS has the same package", async () => {
  const required = createRequire(import.meta.url)("forestall");
  assert.notEqual(required.load, load);
  const gates = required.load(
    { text: `version: 1${COVERED}` },
    { store: ":memory:", logger: quiet, lookups: { balance: () => 1 } },
  );
  const call = () => gates.guard("refund", assert.fail)({ id: 1, amount: 2 });
  assert.equal(await told(call()), "Only 1.");
  await assert.rejects(call(), Rejected);
});
