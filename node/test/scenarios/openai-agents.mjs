// An agent whose session is the framework's own id.

import { oneCall } from "../frameworks/one-call.mjs";
import { converse } from "../frameworks/openai-agents.mjs";

export default (job) => oneCall(converse, job);
