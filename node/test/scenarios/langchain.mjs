// An agent whose session is the framework's own id.

import { converse } from "../frameworks/langchain.mjs";
import { oneCall } from "../frameworks/one-call.mjs";

export default (job) => oneCall(converse, job);
