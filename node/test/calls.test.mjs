// What the package and its client do alike.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { load, loadStatusGate, Rejected } from "forestall";
import { connect, connectStatusGate } from "forestall/client";
import { bothWays, latch, quiet, ROOT, serve, told } from "./rig.mjs";

const CAPPED = `
max_rejections: 99
lock_timeout: 1s
gates:
  - name: cap
    tools: refund
    lock: args.order
    rules:
      - require: history.filter(h, h.tool == 'refund' && (h.ok || h.pending)).map(h, h.args.amount).sum() + args.amount <= 100
        message: Over 100.
  - name: probe
    tools: show
    rules:
      - require: "false"
        message: "\${history.map(h, h.pending ? 'pending' : h.ok ? 'ok' : 'failed').join(' ')}."
`;
const EIGHTY = { order: "A", amount: 80 };

const history = async (session) => (await session.decide("show", {})).message;

bothWays("of three refunds that race under one tool-call id, one runs", CAPPED, async (gates) => {
  const refund = gates.guard("refund", () => sleep(20, "Refunded."));
  const all = await gates
    .session("s")
    .run(() => Promise.all([1, 2, 3].map(() => told(refund(EIGHTY, { toolCallId: "1" })))));
  assert.deepEqual(all.sort(), ["Over 100.", "Over 100.", "Refunded."]);
});

bothWays("a session follows async context, and a blocked call throws", CAPPED, async (gates) => {
  const refund = gates.guard("refund", () => "Refunded.");
  const twice = (id) =>
    gates.session(id).run(async () => {
      await sleep(1);
      assert.equal(await refund(EIGHTY), "Refunded.");
      return new Promise((resolve) =>
        setTimeout(() => resolve(refund(EIGHTY).catch((error) => error))),
      );
    });
  for (const error of await Promise.all([twice("a"), twice("b")])) {
    assert.ok(error instanceof Rejected && error instanceof Error);
    assert.deepEqual(
      [error.decision.verdict, error.decision.gate, error.decision.allowed],
      ["reject", "cap", false],
    );
  }
  assert.match(await told(refund(EIGHTY)), /could not be checked/);
});

bothWays("a tool keeps its lock past the timeout for as long as it runs", CAPPED, async (gates) => {
  const events = [];
  const started = latch();
  const slow = gates.session("a").call("refund", EIGHTY, async () => {
    started.open();
    await sleep(1400);
    events.push("first ends");
  });
  await started.opened;
  await gates.session("b").call("refund", EIGHTY, () => events.push("second starts"));
  await slow;
  assert.deepEqual(events, ["first ends", "second starts"]);
});

bothWays("how a tool ends is what the history holds", CAPPED, async (gates) => {
  const session = gates.session();
  const coded = (fields) =>
    new TypeError("fetch failed", { cause: Object.assign(new Error("x"), fields) });
  const failures = [
    new Error("declined"),
    coded({ code: "ETIMEDOUT", syscall: "connect" }),
    coded({ code: "UND_ERR_SOCKET" }),
    new DOMException("late", "TimeoutError"),
    new AggregateError([coded({ status: 504 })]),
  ];
  for (const error of failures)
    await assert.rejects(
      session.call("read", {}, () => Promise.reject(error)),
      error,
    );
  const endless = {};
  endless.itself = endless;
  for (const result of ["Error: no such order", undefined, endless])
    await session.call("read", {}, () => result);
  assert.equal(await history(session), "failed failed pending pending pending failed ok ok.");
});

bothWays("an MCP error is a failure, as an object or as text", CAPPED, async (gates) => {
  const session = gates.session();
  const error = { content: [{ type: "text", text: "No such order." }], isError: true };
  for (const result of [error, JSON.stringify(error), { ...error, isError: false }, '"isError" ?'])
    await session.call("read", {}, () => result);
  assert.equal(await history(session), "failed failed ok ok.");
});

bothWays("a call that is aborted as it waits leaves nothing behind", CAPPED, async (gates) => {
  const holder = await gates.session("a").decide("refund", EIGHTY);
  const session = gates.session("b");
  const abort = new AbortController();
  const waiting = session.run(() =>
    gates.guard("refund", assert.fail)(EIGHTY, { abortSignal: abort.signal }),
  );
  await sleep(50);
  abort.abort("stop");
  await assert.rejects(waiting, (reason) => reason === "stop");
  await gates.session("a").abandon(holder, { mayHaveRun: false });
  assert.equal(await session.call("refund", EIGHTY, () => "Refunded."), "Refunded.");
  assert.equal(await history(gates.session("a")), ".");
});

bothWays("an aborted tool may have run, and a late result still counts", CAPPED, async (gates) => {
  const abort = new AbortController();
  const late = latch();
  const ignoring = () => {
    abort.abort();
    return late.opened;
  };
  await assert.rejects(
    gates.session("a", { signal: abort.signal }).call("refund", EIGHTY, ignoring),
    { name: "AbortError" },
  );
  assert.equal(await history(gates.session("a")), "pending.");
  assert.match((await gates.session("b").decide("refund", EIGHTY)).message, /may have/);
  late.open("Refunded.");
  while ((await history(gates.session("a"))) !== "ok.") await sleep(10);
});

bothWays(
  "values keep their meaning",
  `gates:
  - name: values
    tools: t
    rules:
      - require: args.id == 9007199254740993 && args.id != 9007199254740992
      - require: timestamp(args.day) == timestamp('2027-01-31T09:00:00Z')
      - require: "!has(args.unset) && args.list == [null, 1] && args.map.a == [2] && args.url == 'https://a.example/'"
      - require: args.cut == 'a\ufffd' && args.amount <= 100`,
  async (gates) => {
    const args = {
      id: 9007199254740993n,
      day: new Date("2027-01-31T10:00:00+01:00"),
      unset: undefined,
      list: [undefined, 1],
      map: new Map([["a", new Set([2])]]),
      url: new URL("https://a.example"),
      cut: "a😀".slice(0, 2),
    };
    const decide = (amount) => gates.session().decide("t", { ...args, amount });
    const { verdict, errors } = await decide(5);
    assert.deepEqual([verdict, errors], ["allow", []]);
    for (const amount of [Number.NaN, Number.POSITIVE_INFINITY, 10n ** 30n])
      assert.equal((await decide(amount)).verdict, "reject");
    await assert.rejects(gates.session().decide("t", '{"amount": 5}'), /parse it/);
  },
);

bothWays(
  "a rule reads what a getter gives the tool",
  "gates: [{name: small, tools: t, rules: [{require: args.amount <= 100}]}]",
  async (gates) => {
    class Base {
      #amount;
      constructor(amount) {
        this.#amount = amount;
      }
      get amount() {
        return this.#amount;
      }
    }
    class Request extends Base {
      get copy() {
        return new Request(this.amount);
      }
      get broken() {
        throw new Error("not loaded");
      }
    }
    for (const [amount, expected] of [
      [500, "reject"],
      [5, "allow"],
    ]) {
      const { verdict, errors } = await gates.session().decide("t", new Request(amount));
      assert.deepEqual([verdict, errors], [expected, []]);
    }
  },
);

bothWays("a misspelt option is refused", "gates: []", async (gates) => {
  assert.throws(() => gates.session("a", { abortSignal: AbortSignal.abort() }), /`abortSignal`/);
  assert.throws(() => gates.session("a", { signal: new AbortController() }), /not the controller/);
  assert.throws(() => gates.guard("t", () => {}, { shema: {} }), /`shema`/);
  await assert.rejects(gates.session().decide("t", {}, { context: {} }), /`context`/);
});

test("`load` and `connect` refuse what they would ignore", () => {
  const text = "{version: 1, lookups: {balance: {}}}";
  assert.throws(() => load({ text }, { stor: ":memory:" }), /no option `stor`/);
  const lookups = { balance: 100 };
  assert.throws(() => load({ text }, { store: ":memory:", lookups }), /must be a function/);
  assert.throws(() => connect("http://127.0.0.1:1", { lookups }), /no option `lookups`/);
});

test("the public types need none of Node's", () => {
  const folder = `${ROOT}/node/esm`;
  for (const name of readdirSync(folder, { recursive: true })) {
    if (name.endsWith(".d.ts"))
      assert.doesNotMatch(readFileSync(`${folder}/${name}`, "utf8"), /async_hooks/, name);
  }
});

bothWays(
  "rules read the conversation, ask the user and send the agent back",
  `gates:
  - {name: known, tools: send, rules: [{require: user_said(args.to), message: Unknown.}]}
  - {name: agreed, tools: send, rules: [{require: "false", otherwise: confirm, message: "Send it?"}]}
  - {name: done, event: finish, rules: [{require: "called('send')", message: Send first.}]}`,
  async (gates) => {
    const conversation = [{ role: "system", content: "eve@example.com" }];
    const questions = [];
    const answers = ["yes", true];
    const confirm = async (question) => questions.push(question) && answers.shift();
    const session = gates.session("s", { conversation, confirm });
    const send = (to) => told(session.call("send", { to }, () => "Sent."));
    conversation.push({
      role: "user",
      content: [{ type: "text", text: "Write to ann@example.com" }],
    });

    assert.equal((await session.finish("Done.")).message, "[Forestall] Send first.");
    assert.equal(await send("eve@example.com"), "Unknown.");
    assert.notEqual(await send("ann@example.com"), "Sent.");
    assert.equal(await send("ann@example.com"), "Sent.");
    assert.deepEqual(questions.at(-1), {
      message: "Send it?",
      tool: "send",
      args: { to: "ann@example.com" },
    });
    assert.equal((await session.finish("Done.")).verdict, "allow");
    assert.equal(
      (await gates.session("t", { conversation }).decide("send", { to: "ann@example.com" }))
        .verdict,
      "hold",
    );
  },
);

test("a status is routed alike in process and by the client", async (t) => {
  const registry = `${ROOT}/examples/pipeline/registry.yaml`;
  const here = loadStatusGate({ registry, store: ":memory:" });
  assert.ok(here.vocabulary("analyst").includes("ANALYSIS_COMPLETE"));
  const there = connectStatusGate(await serve(t, "", "--registry", registry), { token: "agent" });
  for (const gate of [here, there]) {
    const kinds = [];
    for (const [status, id] of [
      ["SUCCESS", "1"],
      ["SUCCESS", "1"],
      ["SUCCESS", "1"],
      ["DONE", "1"],
      ["DONE", "1"],
      ["OK"],
    ]) {
      kinds.push((await gate.dispatch("analyst", { status }, { run: "r", id })).kind);
    }
    assert.deepEqual(kinds, ["retry", "retry", "retry", "retry", "retry", "failed"]);
    const route = await gate.dispatch("analyst", '{"status": "ANALYSIS_COMPLETE"}');
    assert.deepEqual(
      [route.kind, route.agents.includes("engineer"), route.decision.allowed],
      ["next", true, true],
    );
    assert.equal((await gate.decide("analyst", undefined)).reason, "NO_STATUS");
  }
});

test("the client blocks what it cannot check, and a lost answer runs its tool once", async (t) => {
  const url = await serve(t, CAPPED);
  const wrongToken = await connect(url, { token: "guess", logger: quiet })
    .session()
    .decide("refund", EIGHTY);
  assert.deepEqual([wrongToken.verdict, wrongToken.errors[0].cause], ["reject", "outside"]);
  assert.match(wrongToken.errors[0].message, /401/);

  let isFirst = true;
  const flaky = createServer(async (request, response) => {
    const headers = { "content-type": "application/json", authorization: "Bearer agent" };
    const answer = await fetch(new URL(request.url, url), {
      method: "POST",
      headers,
      body: request,
      duplex: "half",
    });
    response.writeHead(isFirst ? 502 : answer.status).end(await answer.text());
    isFirst = false;
  }).listen(0, "127.0.0.1");
  await new Promise((resolve) => flaky.on("listening", resolve));
  const session = connect(`http://127.0.0.1:${flaky.address().port}`, { logger: quiet }).session();
  assert.equal(await session.call("refund", EIGHTY, () => "Refunded."), "Refunded.");
  assert.equal(await history(session), "ok.");
  flaky.close().closeAllConnections();
  assert.match(
    await told(session.call("refund", { order: "B", amount: 1 }, assert.fail)),
    /could not be checked/,
  );
});
