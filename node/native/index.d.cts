// The types of `crates/forestall-node`. Every value is JSON text.

export class Engine {
  constructor(options: string);
  describe(): string;
  addGate(gate: string): void;
  mayAskUser(tool: string): boolean;
  admit(
    tool: string,
    args: string,
    context: string,
    dialogue: string,
    session?: string,
    now?: string,
  ): Admission;
}

export class Admission {
  next(): Promise<string>;
  answer(token: number, value: string): void;
  fail(token: number, why: string): void;
  cancel(): void;
  finish(result: string, ok?: boolean): Promise<void>;
  withdraw(): Promise<void>;
  abandon(): void;
}

export class StatusEngine {
  constructor(options: string);
  vocabulary(agent: string): string[] | null;
  statusOf(output: string): string | null;
  dispatch(agent: string, status?: string, run?: string, id?: string): Promise<string>;
}

export function closeServers(): void;

/** The path of `errands.cjs`. */
export const errandRunner: string;
