// Status gates, wherever they run.

import { type Objection, proceeds, type Verdict } from "./decision.js";

export interface StatusDecision {
  verdict: Verdict;
  allowed: boolean;
  reason: "ALLOWED" | "EXEMPT_OBSERVER" | "UNKNOWN_AGENT" | "NO_STATUS" | "REJECTED";
  agent: string;
  status: string | null;
  /** The statuses that the agent may emit. */
  vocabulary: string[];
  /** What the agent is told. */
  message: string | null;
  /** On an escalation, the failure event, and the rejections that led to it. */
  event: string | null;
  rejections: Objection[];
}

/** What the pipeline does next. */
export interface Route {
  kind: "next" | "finished" | "retry" | "failed" | "unrouted" | "no_status";
  /** Who runs next. */
  agents: string[];
  decision: StatusDecision;
}

export interface DispatchOptions {
  /** The pipeline's run, within which rejections are counted. */
  run?: string;
  /** For a step that may run again: the same status under the same id is counted once. */
  id?: string;
}

export interface StatusGate {
  /** Decides the status in an agent's output, and routes it. */
  dispatch(agent: string, output: unknown, options?: DispatchOptions): Promise<Route>;
  decide(
    agent: string,
    status: string | undefined,
    options?: DispatchOptions,
  ): Promise<StatusDecision>;
}

/** As the engine and the service write them. */
export type WrittenStatusDecision = Omit<
  StatusDecision,
  "allowed" | "vocabulary" | "event" | "rejections"
> & {
  allowed: string[];
  event?: string;
  rejections?: Objection[];
};
export type WrittenRoute = { route: Route["kind"]; agents?: string[] };

export function readRoute(
  written: WrittenStatusDecision,
  { route, agents = [] }: WrittenRoute,
): Route {
  const {
    verdict,
    reason,
    agent,
    status,
    allowed: vocabulary,
    message,
    event = null,
    rejections = [],
  } = written;
  const decision = {
    verdict,
    allowed: proceeds(verdict),
    reason,
    agent,
    status,
    vocabulary,
    message,
    event,
    rejections,
  };
  return { kind: route, agents, decision };
}
