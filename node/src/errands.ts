// SQLite lookups run in a child process. File locks belong to a process, so reading a database here
// would undo the locks of the program's own connections to it, and could lose its writes.

import { type ChildProcess, fork } from "node:child_process";
import native from "../native/index.cjs";

interface Reply {
  id: number;
  fact?: string;
  error?: string;
}

let child: ChildProcess | undefined;
let lastId = 0;
const waiting = new Map<number, (reply: Reply) => void>();

export async function runErrand(errand: string): Promise<string> {
  const id = ++lastId;
  const { fact, error } = await new Promise<Reply>((resolve) => {
    waiting.set(id, resolve);
    child ??= start();
    child.send({ id, errand });
  }).finally(() => waiting.delete(id));
  if (fact === undefined) throw new Error(error);
  return fact;
}

function start(): ChildProcess {
  const started = fork(native.errandRunner, {
    execArgv: [],
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  const stop = () => {
    if (child !== started) return;
    child = undefined;
    for (const [id, resolve] of waiting)
      resolve({ id, error: "the process that reads SQLite has stopped" });
  };
  started.on("message", (reply: Reply) => waiting.get(reply.id)?.(reply));
  started.on("error", stop).on("exit", stop);
  // The decision that waits for it keeps this process alive.
  started.unref();
  started.channel?.unref();
  return started;
}
