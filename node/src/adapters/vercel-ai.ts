// Gates for the Vercel AI SDK.

export { type Finished, type Generated, untilFinished } from "./vercel-ai/finish.js";
export { guard } from "./vercel-ai/tools.js";
