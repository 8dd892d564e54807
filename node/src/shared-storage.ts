// Async context that the ESM and the CommonJS build share, since one program may load both.

import { AsyncLocalStorage } from "node:async_hooks";

/** @internal */
export function sharedStorage<T>(name: string): AsyncLocalStorage<T> {
  const globals = globalThis as Record<symbol, AsyncLocalStorage<T> | undefined>;
  const key = Symbol.for(`forestall.${name}`);
  globals[key] ??= new AsyncLocalStorage();
  return globals[key];
}
