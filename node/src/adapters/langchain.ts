// Gates for LangChain.js and LangGraph.js.

export { finishMiddleware } from "./langchain/finish.js";
export { guard } from "./langchain/tools.js";
