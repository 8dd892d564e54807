// Gates for the OpenAI Agents SDK.

export { GatedRunner } from "./openai-agents/runner.js";
export { guardServer } from "./openai-agents/server.js";
export { gatedTool } from "./openai-agents/tool.js";
