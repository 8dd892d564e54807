// Function tools. A tool that has been built hides both its validated arguments and its errors, so
// the gates go around `execute` before the SDK builds it.

import {
  type FunctionTool,
  getCurrentSpan,
  type RunContext,
  type ToolInputParameters,
  type ToolOptions,
  type ToolOutputSchema,
  tool,
  type UnknownContext,
} from "@openai/agents";
import { field, outerConversation } from "../../conversation.js";
import { Rejected } from "../../decision.js";
import type { Gates } from "../../gates.js";
import { GatedCall } from "../gated-call.js";
import { currentRun } from "./current-run.js";

type Details = Parameters<FunctionTool["invoke"]>[2];

/** The options that the gates have to do with, less their type parameters. */
interface Options {
  name?: string;
  parameters: unknown;
  strict?: boolean;
  outputSchema?: object;
  errorFunction?: unknown;
  execute(input: unknown, context: RunContext, details: Details): unknown;
  needsApproval?:
    | boolean
    | ((context: RunContext, input: unknown, callId?: string) => Promise<boolean>);
}

const build = tool as unknown as (options: Options) => FunctionTool;

/**
 * The SDK's `tool`, behind the gates: `gatedTool(gates, { name, description, parameters, execute })`.
 * The model gets the message of a blocked call in place of the result.
 */
export function gatedTool<
  Input extends ToolInputParameters = undefined,
  Context = UnknownContext,
  Result = string,
  Output extends ToolOutputSchema | undefined = undefined,
>(
  gates: Gates,
  options: ToolOptions<Input, Context, Output>,
): ReturnType<typeof tool<Input, Context, Result, Output>>;
export function gatedTool(gates: Gates, given: object): unknown {
  const options = given as Options;
  if (typeof options.execute !== "function") {
    throw new TypeError(
      "`gatedTool` takes the options of `tool`, and not a tool that it has built",
    );
  }
  const callOf = (input: unknown, signal?: AbortSignal) =>
    new GatedCall(gates, {
      ...currentRun(),
      tool: gated.name,
      input,
      signal,
      schema: () => gated.parameters,
    });

  async function execute(input: unknown, context: RunContext, details: Details) {
    const call = callOf(input, details?.signal);
    const callId = details?.toolCall?.callId;
    const decision = await call.decide(isApproved(context, callId) ? callId : undefined);
    if (decision.allowed) return call.run(decision, () => options.execute(input, context, details));
    // The SDK's results have no mark of failure, and it would hide an error's text from the model.
    getCurrentSpan()?.setError({ message: "Blocked by a gate", data: { gate: decision.gate } });
    const rejected = new Rejected(decision);
    return isZod(options.outputSchema) ? rejected : rejected.message;
  }

  const gated: FunctionTool = build({
    ...options,
    name: options.name || options.execute.name,
    outputSchema: passingRejections(options.outputSchema),
    execute,
  });
  // With an output schema and no `errorFunction`, the SDK ends the run with an error on a no.
  const survivesNo = !options.outputSchema || Boolean(options.errorFunction);
  return survivesNo && gates.engine.mayAskUser(gated.name) ? asking(gated, options, callOf) : gated;
}

/** The tool, needing approval also where a rule asks the user. */
function asking(
  gated: FunctionTool,
  { parameters, strict }: Options,
  callOf: (input: unknown) => GatedCall,
): FunctionTool {
  // It gives the arguments that the tool would get.
  const validator = build({
    name: gated.name,
    parameters,
    strict,
    errorFunction: null,
    execute: (input) => ({ input }),
  });
  return {
    ...gated,
    // Where the SDK knows `invoke`, it validates for `needsApproval`, and ends the run if that gives
    // anything but plain data, such as a `Date`. With another function, it passes the model's JSON.
    invoke: (context, json, details) => gated.invoke(context, json, details),
    async needsApproval(context, written, callId) {
      const valid = await validator.invoke(context, JSON.stringify(written)).catch(() => undefined);
      // The tool is going to refuse these arguments.
      if (valid === undefined) return false;
      const input = field(valid, "input");
      const toolAsks = await gated.needsApproval(context, input as never, callId);
      // The interruptions of a run that a tool starts by hand would reach nobody.
      if (callId === undefined || outerConversation.getStore()) return toolAsks;
      return (await callOf(input).needsConfirmation(callId)) || toolAsks;
    },
  };
}

/** `isToolApproved` would also say yes after `alwaysApprove`, of a call that the user never saw. */
function isApproved(context: RunContext | undefined, callId: string | undefined): boolean {
  if (context === undefined || callId === undefined) return false;
  const records = Object.values(context.toJSON().approvals);
  return records.some(({ approved }) => Array.isArray(approved) && approved.includes(callId));
}

const isZod = (schema: unknown): schema is { parse(output: unknown): unknown } =>
  typeof field(schema, "parse") === "function";

/** A rejection is no result, so it need not fit the schema. The SDK checks only those of Zod. */
function passingRejections(schema: object | undefined): object | undefined {
  if (!isZod(schema)) return schema;
  const parse = (output: unknown) =>
    output instanceof Rejected ? output.message : schema.parse(output);
  return Object.create(schema, { parse: { value: parse } });
}
