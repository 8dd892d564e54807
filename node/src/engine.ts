// What decides calls: the engine in this process, or a service.

import type { Message } from "./conversation.js";
import type { WrittenDecision } from "./decision.js";

export interface Engine {
  /** A service's policy may change, so there each of these is taken to be so. */
  readonly readsConversation: boolean;
  readonly hasFinishGates: boolean;
  readonly maxRejections: number;
  mayAskUser(tool: string): boolean;
  /** It may still give an open call after `signal` has aborted. */
  admit(request: Request, signal?: AbortSignal): Promise<Admitted>;
}

export interface Request {
  tool: string;
  args: object;
  /** Makes it an attempt to finish. */
  reply?: string;
  session?: string;
  context?: object;
  conversation?: Message[];
  /** The tool's JSON Schema, which tells whose fault an error is. */
  schema?: () => unknown;
  confirmation?: Confirmation;
}

/** Says that the user can be asked, or what they answered. */
export interface Confirmation {
  /** Ties an answer to its question. A run that resumes must give the same one. */
  key: string;
  answer?: boolean;
  /** Unless the user must be asked, nothing is decided or stored. */
  onlyToPrompt?: boolean;
}

export interface Admitted {
  decision: WrittenDecision;
  open?: OpenCall;
}

/** A call that has gone ahead. It renews its locks until it ends or is abandoned. */
export interface OpenCall {
  /** Without `ok`, it has failed if it is text that matches the policy's `error_pattern`. */
  finish(json: string, ok?: boolean): Promise<void>;
  withdraw(): Promise<void>;
  /** Its locks run out, and it can still be finished. */
  abandon(): void;
}
