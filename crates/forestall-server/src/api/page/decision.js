// A decision as a reviewer reads it, and a session's events.

import { search } from "./api.js";
import { badge, el, section, time } from "./dom.js";

const LINE = 140;

const escaped = (text) => text.split("").map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`).join("");

/** JSON with its invisible characters spelt out, since they can hide text or reverse it. */
const spelt = (value, indent) => (JSON.stringify(value, null, indent) ?? "").replace(/\p{Cf}/gu, escaped);

function brief(value) {
  const text = spelt(value);
  return text.length > LINE ? `${text.slice(0, LINE)}…` : text;
}

const json = (value) => el("pre", { tabindex: 0 }, spelt(value, 2));

const folded = (summary, value) => el("details", el("summary", summary), json(value));

export const subject = (event) => event.tool ?? event.agent;

export const attempt = (event) => brief(event.kind === "status" ? event.status : event.args);

export const sessionLink = (session) =>
  session && el("a.session", { href: `#/session${search({ session })}` }, session);

export function objections(decision) {
  if (decision.kind === "tool") return decision.gates.filter((gate) => gate.message != null);
  return decision.gate ? [{ gate: decision.gate, message: decision.message }] : [];
}

/** Every gate that objected, and what became of a call that was held. */
export const summary = (event) => event.id != null && [
  objections(event).map(({ gate, message }) => el("p.said", el("strong", gate), " ", message)),
  event.approval_requests?.slice(-1).map(request),
  askedElsewhere(event),
];

const askedElsewhere = ({ verdict, approval_requests: requests }) =>
  verdict === "hold" && requests.length === 0 && el("p.said", "The agent's own user was asked. The answer is not known here.");

/** A request for approval as it stands: who answered, when and why. */
export function request({ decision, state, expires_at: expiry, answer }) {
  if (state === "waiting") {
    return el("p.request", el("a", { href: `#/approvals?id=${decision}` }, "Waits for approval"), " until ", time(expiry));
  }
  if (state === "lapsed") return el("p.request", badge("lapsed"), " with no answer, ", time(expiry));
  return el("p.request",
    badge(state === "refused" ? "refused" : "approved"), " by ", el("strong", answer.by ?? "an operator"), ", ", time(answer.at),
    answer.note && [": ", el("q", answer.note)],
    state === "used" && el("span.muted", " · The call went ahead."));
}

export const title = (decision) =>
  el("div.title",
    badge(decision.verdict),
    el("h2", subject(decision)),
    el("p.muted",
      el("a", { href: `#/decision?id=${decision.id}` }, `#${decision.id}`), " · ", time(decision.at),
      decision.session && [" · session ", sessionLink(decision.session)]));

export const objection = ({ gate, message, unmet, parts }) =>
  el("div.objection",
    el("h3", gate, unmet?.length > 0 && el("span.muted", ` · rule ${unmet.join(", ")}`)),
    el("p", message),
    parts?.length > 0 && el("table.parts", parts.map(part)));

function part({ depth, text, value }) {
  const source = el("td", el("code", text));
  source.style.paddingLeft = `${Math.min(depth, 8) * 1.1}rem`;
  return el("tr", source, el(value === "false" ? "td.failed" : "td", el("code", value)));
}

export function evidence(decision) {
  if (decision.kind === "status") {
    return [section("Status", json(decision.status)), section("Vocabulary", el("p", decision.allowed.join(", ")))];
  }
  const { approved, approval_requests: requests, args, context, facts, errors, result } = decision;
  return [
    approved.length + requests.length > 0 && section("Approval",
      requests.map(request),
      approved.map(({ gate, rule }) => el("p", `${gate}: rule ${rule} was waived by a person.`))),
    section("Arguments", json(args)),
    Object.keys(context ?? {}).length > 0 && section("Context", json(context)),
    facts.length > 0 && section("Facts", facts.map(fact)),
    errors.length > 0 && section("Evaluation errors", errors.map((error) => el("p.failed", `${error.gate}: ${error.message} (cause: ${error.cause})`))),
    result && section(result.ok ? "Result" : "The tool failed", folded(el("code", brief(result.value)), result.value)),
  ];
}

function fact({ lookup, args, value, error }) {
  const name = el("code", `${lookup}(${args.map(brief).join(", ")})`);
  if (value instanceof Object) return folded(name, value);
  return el("p.fact", name, " ", error ? el("span.failed", error) : el("code.muted", brief(value)));
}

/** `current` is the id of the decision to mark. */
export const timeline = (events, current) =>
  el("ol.timeline", events.map((event) =>
    el(`li.${event.verdict ?? "ungated"}${event.id != null && event.id === current ? ".current" : ""}`,
      el("div.line",
        event.id == null ? el("strong", subject(event)) : el("a", { href: `#/decision?id=${event.id}` }, el("strong", subject(event))),
        event.verdict && badge(event.verdict),
        event.result?.ok === false && badge("failed"),
        el("span.muted", time(event.at))),
      folded(el("code", attempt(event)), event.kind === "status" ? event.status : { args: event.args, result: event.result?.kept === false ? "(not kept: no rule reads it)" : event.result?.value }),
      event.id !== current && summary(event))));
