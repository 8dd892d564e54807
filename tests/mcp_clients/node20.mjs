// The conformance suite imports `fs.globSync`, which came with Node 22, though its `server`
// command never calls it. Preloaded with `--import`, this lets the suite start on Node 20.

import fs from "node:fs";
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread && !fs.globSync) register(import.meta.url);

const STAND_IN = "data:text/javascript,export * from 'node:fs'; export let globSync;";

export function resolve(specifier, context, next) {
  const fromSuite = context.parentURL?.includes("/@modelcontextprotocol/conformance/dist/");
  return next(specifier === "fs" && fromSuite ? STAND_IN : specifier, context);
}
