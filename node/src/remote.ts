// Deciding through a service.

import { proceeds, type WrittenDecision } from "./decision.js";
import type { Admitted, Engine, OpenCall, Request } from "./engine.js";
import { reasonOf, type Service } from "./service.js";
import { toJson } from "./values.js";

const UNCHECKED =
  "The call was not carried out, because it could not be checked. It may be tried again. If it keeps failing, hand over to a person.";
const SHORTEST_RENEWAL_MILLISECONDS = 50;

type Reply = WrittenDecision & { locked_until?: string };
/** What names a call to the service. */
type Names = { session: string | undefined; call_id: string };

export class RemoteEngine implements Engine {
  readonly readsConversation = true;
  readonly hasFinishGates = true;
  /** The service has the policy's own cap. This one ends the loop while it cannot be reached. */
  readonly maxRejections = 10;

  constructor(private readonly service: Service) {}

  mayAskUser(): boolean {
    return true;
  }

  /** It takes no signal: a request that is cut off could leave a call open that nobody ends. */
  async admit(request: Request): Promise<Admitted> {
    // Never the model's id: it may reuse one, and a repeat gets the first call's decision.
    const names = { session: request.session, call_id: crypto.randomUUID() };
    const body = toJson({ ...names, ...(await fieldsOf(request)) });
    const isFinish = request.reply !== undefined;
    try {
      // A finish needs a session to count in.
      if (isFinish && !names.session) return this.admit({ ...request, session: names.call_id });
      const decision = await this.service.post<Reply>(isFinish ? "finishes" : "calls", body);
      const isOpen = proceeds(decision.verdict) && !isFinish && !request.confirmation?.onlyToPrompt;
      return {
        decision,
        open: isOpen ? new RemoteCall(this.service, names, decision.locked_until) : undefined,
      };
    } catch (error) {
      // The service may have let it through, though its answer was lost.
      if (!isFinish) new RemoteCall(this.service, names).withdraw().catch(() => {});
      const errors = [
        { gate: "(service)", rule: null, cause: "outside" as const, message: reasonOf(error) },
      ];
      return {
        decision: {
          verdict: "reject",
          message: isFinish ? `[Forestall] ${UNCHECKED}` : UNCHECKED,
          errors,
        },
      };
    }
  }
}

async function fieldsOf({
  tool,
  args,
  reply,
  context,
  conversation,
  confirmation,
  schema,
}: Request) {
  if (reply !== undefined) return { reply, context, conversation };
  const known = await Promise.resolve()
    .then(schema)
    .catch(() => undefined);
  return {
    tool,
    args,
    context,
    conversation,
    facts: known ? [{ lookup: "tool.schema", args: [tool], value: known }] : [],
    confirmation: confirmation && {
      key: confirmation.key,
      answer: confirmation.answer,
      only_to_prompt: confirmation.onlyToPrompt,
    },
  };
}

class RemoteCall implements OpenCall {
  #isAlive = true;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly service: Service,
    private readonly names: Names,
    lockedUntil?: string,
  ) {
    if (lockedUntil)
      this.#renewEvery(Math.max(service.until(lockedUntil) / 3, SHORTEST_RENEWAL_MILLISECONDS));
  }

  async finish(json: string, ok?: boolean): Promise<void> {
    const fields = toJson({ ...this.names, ok, by_error_pattern: true });
    await this.#end(`{"result":${json},${fields.slice(1)}`);
  }

  async withdraw(): Promise<void> {
    await this.#end(toJson({ ...this.names, no_result: "not_run" }));
  }

  abandon(): void {
    this.#isAlive = false;
    clearTimeout(this.#timer);
  }

  async #end(report: string): Promise<void> {
    this.abandon();
    await this.service.post("results", report);
  }

  #renewEvery(milliseconds: number): void {
    const renew = async () => {
      // The next one may get through before the locks run out.
      await this.service.post("renewals", toJson(this.names)).catch(() => {});
      if (this.#isAlive) this.#renewEvery(milliseconds);
    };
    this.#timer = setTimeout(renew, milliseconds);
    // A call that is never ended must not keep Node running. Other hosts' timers are numbers.
    this.#timer.unref?.();
  }
}
