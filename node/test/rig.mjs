// Gates on a store of their own, in this process or behind a real service.

import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { load } from "forestall";
import { connect } from "forestall/client";

export const ROOT = resolve(import.meta.dirname, "../..");
export const BINARY = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "debug/forestall");
export const quiet = { warn() {}, error() {} };

export function folderFor(t) {
  const folder = mkdtempSync(join(tmpdir(), "forestall-"));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const local = (policy, options) =>
  load({ text: `version: 1\n${policy}` }, { store: ":memory:", logger: quiet, ...options });

/** Gives the service's URL. */
export async function serve(t, policy, ...flags) {
  const folder = folderFor(t);
  writeFileSync(join(folder, "gates.yaml"), `version: 1\n${policy}`);
  const words = [
    "serve",
    "gates.yaml",
    "--listen",
    "127.0.0.1:0",
    "--store",
    ":memory:",
    "--agent-token",
    "agent",
    ...flags,
  ];
  const service = spawn(BINARY, words, { cwd: folder, stdio: ["ignore", "ignore", "pipe"] });
  t.after(() => service.kill("SIGKILL"));
  return new Promise((found, failed) => {
    let log = "";
    service.on("exit", () => failed(new Error(log)));
    createInterface(service.stderr).on("line", (line) => {
      log += `${line}\n`;
      const url = line.match(/listening on (\S+)/)?.[1];
      if (url) found(url);
    });
  });
}

/** One test in this process, and the same through the client. */
export function bothWays(name, policy, body) {
  test(`${name}, in process`, (t) => body(local(policy), t));
  test(`${name}, by the client`, async (t) =>
    body(connect(await serve(t, policy), { token: "agent", logger: quiet }), t));
}

/** A promise, with the function that resolves it. */
export function latch() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

/** The result, or else the error's message. */
export const told = (call) => call.catch((error) => error.message);
