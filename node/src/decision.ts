// What the gates have said, and the errors of this package.

export type Verdict = "allow" | "warn" | "reject" | "escalate" | "hold";

export interface Objection {
  gate: string;
  message: string;
  /** From a status gate, the status that it rejected. */
  status?: string;
}

/** A rule that could not be evaluated. */
export interface GateError {
  gate: string;
  rule: number | null;
  /** Whose fault it is. */
  cause: "call" | "outside" | "gate";
  message: string;
}

export interface Decision {
  verdict: Verdict;
  /** Whether the call may go ahead. */
  allowed: boolean;
  /** The gate that decided. */
  gate: string | null;
  /** What the agent is told. */
  message: string | null;
  /** The objections of gates in `warn` mode. */
  warnings: Objection[];
  /** The rejections behind an escalation. */
  rejections: Objection[];
  errors: GateError[];
  /** For `forestall explain`. Null if no gate covers the tool, or the store failed. */
  id: number | null;
}

/** A decision as the engine and the service write it. */
export type WrittenDecision = Pick<Decision, "verdict"> & Partial<Decision> & { prompt?: string };

export const proceeds = (verdict: Verdict) => verdict === "allow" || verdict === "warn";

export function readDecision(written: WrittenDecision): Decision {
  const { verdict, gate = null, message = null, id = null } = written;
  const { warnings = [], rejections = [], errors = [] } = written;
  return { verdict, allowed: proceeds(verdict), gate, message, warnings, rejections, errors, id };
}

const REJECTED = Symbol.for("forestall.Rejected");

/** A blocked call. Its message is the one for the agent. */
export class Rejected extends Error {
  override readonly name = "Rejected";
  readonly decision: Decision;

  constructor(decision: Decision) {
    super(decision.message ?? "");
    this.decision = decision;
    Object.defineProperty(this, REJECTED, { value: true });
  }

  /** One program may load both the ESM and the CommonJS build. */
  static override [Symbol.hasInstance](value: unknown): value is Rejected {
    return typeof value === "object" && value !== null && REJECTED in value;
  }
}

/** A policy or a registry that cannot be loaded. */
export class PolicyError extends Error {
  override readonly name = "PolicyError";
}

/** Where warnings, evaluation errors and failures of the store are reported. */
export type Logger = Pick<Console, "warn" | "error">;

export const messageOf = (error: unknown) =>
  error instanceof Error ? error.message : String(error);
