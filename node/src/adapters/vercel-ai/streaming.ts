// Tools that give preliminary results. Their call ends, and frees its locks, after the last one.

type Emit = (output: unknown) => void;

/** The SDK must be told before the gates have decided, so this cannot wait for the tool's result. */
export const isStreaming = (execute: unknown) =>
  Object.prototype.toString.call(execute) === "[object AsyncGeneratorFunction]";

export const isAsyncIterable = (value: unknown): value is AsyncIterable<unknown> =>
  typeof value === "object" && value !== null && Symbol.asyncIterator in value;

export async function lastOf(outputs: AsyncIterable<unknown>, emit?: Emit): Promise<unknown> {
  let last: unknown;
  for await (last of outputs) emit?.(last);
  return last;
}

/** What `work` emits, and then its error. It runs to its end even if the reader stops reading. */
export async function* streamOf(work: (emit: Emit) => Promise<unknown>): AsyncGenerator<unknown> {
  const unread: unknown[] = [];
  let hasEnded = false;
  let wake = () => {};
  const working = work((output) => {
    unread.push(output);
    wake();
  });
  const end = () => {
    hasEnded = true;
    wake();
  };
  working.then(end, end);
  while (unread.length > 0 || !hasEnded) {
    if (unread.length > 0) {
      yield unread.shift();
    } else {
      await new Promise<void>((resolve) => {
        wake = resolve;
      });
    }
  }
  await working;
}
