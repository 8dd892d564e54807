// Cancels one order for each answer with the official TypeScript client, and prints which were refused.
// Usage: node confirm.mjs MODE SERVER...

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, command, ...args] = process.argv.slice(2);
const answers = {
  no: { action: "decline" },
  cancelled: { action: "cancel" },
  yes: { action: "accept", content: { confirm: true } },
};
const options = { capabilities: { elicitation: {} }, versionNegotiation: { mode } };
const client = new Client({ name: "tests", version: "1" }, options);
client.setRequestHandler("elicitation/create", ({ params }) => answers[params.message.match(/Cancel (\w+)/)[1]]);
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

const refused = {};
for (const order of Object.keys(answers)) {
  refused[order] = Boolean((await client.callTool({ name: "cancel", arguments: { order } })).isError);
}
console.log(JSON.stringify({ revision: client.getNegotiatedProtocolVersion(), refused }));
await client.close();
