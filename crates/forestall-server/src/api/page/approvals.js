// Calls that wait for a person.
//
// No card moves while there is one to answer, so a click cannot land on another call's button. A
// card that is settled keeps its place and its height, and new ones come last.

import { Conflict, get, post } from "./api.js";
import { evidence, objection, objections, request, title } from "./decision.js";
import { el, empty, fill, heading, reporting, saveBeside, section, time } from "./dom.js";
import { poll } from "./waiting.js";

/** How long an answer stays in view before a new card may take its place. */
const LINGER_MILLISECONDS = 5000;
/** How long cards take no click after they have moved. */
const DISARMED_MILLISECONDS = 1500;

/** What has been typed, by decision, which outlasts a look at another screen. */
const notes = new Map();

export async function approvals({ id }, leaving) {
  const waiting = await poll();
  const board = new Board();
  // An alert links to one card, which a colleague may have answered by now.
  if (id) board.add(await askingDecision(id)).node.classList.add("linked");
  await board.update(waiting, { mayMove: false });
  addEventListener("waiting", reporting(({ detail }) => board.update(detail, { mayMove: true })), { signal: leaving });
  const lead = "An approval is for one session and these exact arguments, and is used once. Every gate runs again on the retry.";
  return [heading("Approvals", lead, board.clear), board.current, board.none, board.past];
}

/** A retry is answered on the hold that made the request. */
async function askingDecision(id) {
  const decision = await get(`decisions/${Number(id)}`);
  const asking = decision.approval_requests?.at(-1)?.decision ?? decision.id;
  return asking === decision.id ? decision : get(`decisions/${asking}`);
}

class Board {
  cards = new Map();
  current = el("div.cards");
  none = empty("No call is waiting", "A rule with ", el("code", "otherwise: ask"), " holds its calls here.");
  past = el("section.past", { hidden: "" }, el("h2", "Settled"));
  clear = el("button", { onclick: () => this.moveAway(this.settled()) }, "Clear the settled");

  add(decision) {
    const card = new Card(decision);
    this.cards.set(decision.id, card);
    this.current.append(card.node);
    return card;
  }

  open = () => [...this.cards.values()].filter((card) => !card.settledAt);

  settled = () => [...this.cards.values()].filter((card) => card.settledAt && card.node.parentNode === this.current);

  async update(waiting, { mayMove }) {
    const ids = new Set(waiting.map(({ decision }) => decision.id));
    await Promise.allSettled(this.open().filter((card) => !ids.has(card.id)).map((card) => card.reload()));
    const arrivals = waiting.filter(({ decision }) => !this.cards.has(decision.id));
    const isIdle = document.hidden || (this.open().length === 0 && arrivals.length > 0);
    for (const { decision } of arrivals) this.add(decision);
    if (mayMove && isIdle) this.moveAway(this.settled().filter((card) => card.hasBeenSeen()));
    this.none.hidden = this.open().length > 0;
    this.clear.disabled = this.settled().length === 0;
  }

  moveAway(cards) {
    if (cards.length === 0) return;
    this.past.firstChild.after(...cards.map((card) => card.node));
    this.past.hidden = false;
    this.clear.disabled = true;
    for (const card of this.open()) card.disarm();
  }
}

class Card {
  constructor(decision) {
    this.id = decision.id;
    this.footer = el("div.actions.footer");
    const earlier = (decision.approval_requests ?? []).filter((one) => one.decision !== decision.id);
    this.node = el("article.card",
      title(decision),
      objections(decision).map(objection),
      evidence({ ...decision, approval_requests: [] }),
      earlier.length > 0 && section("This call was held before", earlier.map(request)),
      this.footer);
    const own = decision.approval_requests?.at(-1);
    if (own?.decision === decision.id && own.state === "waiting") this.ask(own);
    else this.settle(own);
  }

  ask({ expires_at: expiry }) {
    const keep = ({ target }) => notes.set(this.id, target.value);
    this.buttons = [
      el("button.wrong", { onclick: () => this.answer(false) }, "Refuse"),
      el("button.primary", { onclick: () => this.answer(true) }, "Approve"),
    ];
    fill(this.footer,
      el("span.muted", "Lapses ", time(expiry)),
      el("input", { placeholder: "Note (the agent reads it if you refuse)", "aria-label": "Note", value: notes.get(this.id), oninput: keep }),
      this.buttons);
  }

  enable(isEnabled) {
    for (const button of this.buttons) button.disabled = !isEnabled;
  }

  disarm() {
    this.enable(false);
    setTimeout(() => this.enable(true), DISARMED_MILLISECONDS);
  }

  async answer(approve) {
    this.enable(false);
    const isSaved = await saveBeside(this.footer, async () => {
      try {
        await post("approvals", { decision: this.id, approve, note: notes.get(this.id) });
      } catch (error) {
        if (!(error instanceof Conflict)) throw error;
        this.cameTooLate = true;
      }
    });
    if (!isSaved) return this.enable(true);
    await this.reload();
    await poll();
  }

  async reload() {
    const own = (await get(`decisions/${this.id}`)).approval_requests.at(-1);
    if (own?.state !== "waiting") this.settle(own);
  }

  settle(own) {
    this.settledAt ??= Date.now();
    this.hasLapsed = own?.state === "lapsed";
    this.node.classList.add("settled");
    this.footer.style.minHeight = `${this.footer.offsetHeight}px`;
    fill(this.footer,
      this.cameTooLate && el("p.failed", { role: "alert" }, "Your answer came too late, and was not saved."),
      el("div", { role: "status" }, own ? request(own) : "This call does not wait for approval."));
    notes.delete(this.id);
  }

  hasBeenSeen = () => this.hasLapsed || Date.now() - this.settledAt > LINGER_MILLISECONDS;
}
