// Runs scenarios for `tests/scenarios/node_drivers.py`: a line of JSON in, and one out.
//
// The argument names a file here. Its default export makes one call, with `tool` as its body, and
// gives what the model was told.

import { createInterface } from "node:readline";
import { load, PolicyError } from "forestall";
import { connect } from "forestall/client";

const { default: makeCall } = await import(`./${process.argv[2]}.mjs`);

function resultOf(answer) {
  if ("hangs" in answer) return new Promise(() => {});
  if ("fails" in answer) throw new Error(answer.fails);
  return answer.value ?? answer.mcp ?? answer.text;
}

async function run(scenario) {
  Object.assign(process.env, scenario.env);
  let log = "";
  const note = (line) => {
    log += `${line}\n`;
  };
  const logger = { warn: note, error: note };
  const order = async (id) => resultOf(scenario.records[id] ?? { fails: "not found" });
  const gates = scenario.url
    ? connect(scenario.url, { logger })
    : load(scenario.policy, { lookups: { order }, logger });
  const outcomes = [];
  for (const call of scenario.calls) {
    let hasRun = false;
    const tool = () => {
      hasRun = true;
      return resultOf(call.answer);
    };
    log = "";
    const told = await makeCall({ gates, scenario, call, tool });
    outcomes.push({ refusal: hasRun ? null : told, log });
  }
  return { outcomes };
}

for await (const line of createInterface(process.stdin)) {
  const reply = await run(JSON.parse(line)).catch((error) => ({
    [error instanceof PolicyError ? "refused" : "crashed"]: error.stack,
  }));
  console.log(JSON.stringify(reply));
}
