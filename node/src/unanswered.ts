// Errors that say only that no answer came, so that the work may have been done all the same.

import { field } from "./conversation.js";

const NAMES = /(Abort|Timeout)Error$/;
const CODES: unknown[] = [
  "ECONNABORTED",
  "ECONNRESET",
  "EPIPE",
  "ETIMEDOUT",
  "ERR_CANCELED",
  "UND_ERR_BODY_TIMEOUT",
  "UND_ERR_HEADERS_TIMEOUT",
  "UND_ERR_SOCKET",
  // The MCP SDK's timeout.
  -32001,
];
const GATEWAY_TIMEOUT = 504;

/** Looks through causes and groups. */
export function isUnanswered(thrown: unknown): boolean {
  const errors = new Set([thrown]);
  for (const error of errors) {
    if (wasNeverSent(error)) continue;
    if (saysNoAnswer(error)) return true;
    const members = error instanceof AggregateError ? error.errors : [];
    for (const inner of [field(error, "cause"), ...members]) errors.add(inner);
  }
  return false;
}

function saysNoAnswer(error: unknown): boolean {
  const names = [field(error, "name"), error instanceof Error && error.constructor.name];
  const status =
    field(error, "status") ??
    field(error, "statusCode") ??
    field(field(error, "response"), "status");
  return (
    names.some((name) => NAMES.test(String(name))) ||
    CODES.includes(field(error, "code")) ||
    status === GATEWAY_TIMEOUT
  );
}

const wasNeverSent = (error: unknown) =>
  field(error, "syscall") === "connect" || field(error, "code") === "UND_ERR_CONNECT_TIMEOUT";
