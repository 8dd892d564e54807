// Drives a stdio server with the official TypeScript client, and prints what it saw as JSON.
// Usage: node client.mjs SCENARIO SERVER...

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [scenario, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "tests", version: "1" }, { capabilities: { sampling: {} } });
client.setRequestHandler("sampling/createMessage", ({ params }) => ({
  model: "parrot",
  role: "assistant",
  content: { type: "text", text: `You said: ${params.messages[0].content.text}` },
}));
const transport = new StdioClientTransport({ command, args, env: process.env });
await client.connect(transport);

// The client drops late progress and answers to cancelled calls, so those are read off the wire.
const received = [];
const deliver = transport.onmessage;
transport.onmessage = (message, extra) => {
  received.push(message);
  deliver(message, extra);
};

const call = (name, args, options) => client.callTool({ name, arguments: args }, options);
const slowCall = (duration, steps, options) =>
  call("trigger-long-running-operation", { duration, steps }, options);

async function progress() {
  const result = await slowCall(0.3, 3, { onprogress() {} });
  const updates = received.filter(({ method }) => method === "notifications/progress");
  return { result, updates: updates.map(({ params }) => params) };
}

async function cancellation() {
  const controller = new AbortController();
  const options = { signal: controller.signal, onprogress: () => controller.abort("enough") };
  const error = await slowCall(2, 10, options).catch(String);
  // Outlasts the cancelled call, which a server that missed the cancellation would answer.
  await slowCall(2.5, 1);
  const answered = received.some(({ result }) => result?.content?.[0]?.text?.includes("Steps: 10"));
  return { error, answered };
}

const scenarios = {
  async everything() {
    const { resources } = await client.listResources();
    return {
      server: client.getServerVersion(),
      capabilities: client.getServerCapabilities(),
      sum: await call("get-sum", { a: 2, b: 3 }),
      echo: await call("echo", { message: "naïve ✈\nsecond line" }),
      image: await call("get-tiny-image", {}),
      structured: await call("get-structured-content", { location: "Chicago" }),
      invalid: await call("get-sum", { a: "two" }).catch(String),
      tools: await client.listTools(),
      prompts: await client.listPrompts(),
      prompt: await client.getPrompt({ name: "simple-prompt" }),
      resources,
      resource: await client.readResource({ uri: resources[0].uri }),
      sampling: await call("trigger-sampling-request", { prompt: "hello" }),
      progress: await progress(),
      cancellation: await cancellation(),
    };
  },

  async filesystem() {
    // From here on the client checks results against the tools' output schemas.
    await client.listTools();
    const write = (name) => call("write_file", { path: `${args.at(-1)}/${name}`, content: "new" });
    return { protected: await write("signed.txt"), other: await write("draft.txt") };
  },
};

console.log(JSON.stringify(await scenarios[scenario]()));
await client.close();
