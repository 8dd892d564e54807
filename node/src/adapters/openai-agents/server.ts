// The tools of an MCP server, which the SDK builds by itself.

import type { CallToolResult, CallToolResultContent, MCPServer } from "@openai/agents";
import type { Gates } from "../../gates.js";
import { GatedCall } from "../gated-call.js";
import { currentRun } from "./current-run.js";

type Request = Parameters<MCPServer["callTool"]>;
type Listing = Awaited<ReturnType<MCPServer["listTools"]>>;

/**
 * The server with its tools behind the gates: `new Agent({ mcpServers: [guardServer(gates, shop)] })`.
 * The SDK asks for no approval of these tools, so `otherwise: confirm` goes to an operator.
 */
export function guardServer<Server extends MCPServer>(gates: Gates, server: Server): Server {
  let listing: Listing | undefined;

  async function listTools(): Promise<Listing> {
    listing = await server.listTools();
    return listing;
  }

  async function schemaOf(tool: string): Promise<unknown> {
    // The SDK may have the list from its cache.
    const tools = listing ?? (await listTools());
    return tools.find(({ name }) => name === tool)?.inputSchema;
  }

  async function callToolResult(...request: Request): Promise<CallToolResult> {
    const [tool, args, , options] = request;
    const call = new GatedCall(gates, {
      ...currentRun(),
      tool,
      input: args ?? {},
      signal: options?.signal,
      schema: () => schemaOf(tool),
    });
    const decision = await call.decide();
    if (decision.allowed) return call.run(decision, () => resultOf(server, request));
    return { content: [{ type: "text", text: decision.message ?? "" }], isError: true };
  }

  async function callTool(...request: Request): Promise<CallToolResultContent> {
    const { content, structuredContent, isError, _meta } = await callToolResult(...request);
    // Hidden, as the SDK's own servers have them.
    return Object.defineProperties([...content], {
      structuredContent: { value: structuredContent },
      isError: { value: isError },
      _meta: { value: _meta },
    });
  }

  const gated = { listTools, callTool, callToolResult };
  return new Proxy(server, {
    get(target, name) {
      if (Object.hasOwn(gated, name)) return Reflect.get(gated, name);
      const value = Reflect.get(target, name);
      // A method that reads private fields must run on the server itself.
      return typeof value === "function" && name !== "constructor" ? value.bind(target) : value;
    },
  });
}

async function resultOf(server: MCPServer, request: Request): Promise<CallToolResult> {
  if (server.callToolResult) return server.callToolResult(...request);
  const content = await server.callTool(...request);
  const { structuredContent, isError, _meta } = content;
  return { content, structuredContent, isError, _meta };
}
