// What `forestall` and `forestall/client` both export.

export type { Confirm, Question } from "./attempt.js";
export type { Decision, GateError, Logger, Objection, Verdict } from "./decision.js";
export { Rejected } from "./decision.js";
export type { Gates, GuardOptions } from "./gates.js";
export type { CallOptions, Session, SessionOptions } from "./session.js";
export type { DispatchOptions, Route, StatusDecision, StatusGate } from "./status.js";
