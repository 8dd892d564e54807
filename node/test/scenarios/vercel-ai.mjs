// An agent in a session that has been entered, since the SDK has no id of its own.

import { oneCall } from "../frameworks/one-call.mjs";
import { converse } from "../frameworks/vercel-ai.mjs";

export default function makeCall(job) {
  const { gates, scenario } = job;
  const make = () => oneCall(converse, job);
  return scenario.session ? gates.session(scenario.session).run(make) : make();
}
