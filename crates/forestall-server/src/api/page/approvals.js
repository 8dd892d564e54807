// Calls that wait for a person.

import { get, post } from "./api.js";
import { evidence, objection, objections, title } from "./decision.js";
import { el, empty, heading, saving, time } from "./dom.js";

export async function approvals() {
  const { approvals: waiting } = await get("approvals");
  const lead = "An approval is for one session and these exact arguments, and is used once. Every gate runs again on the retry.";
  return [
    heading("Approvals", lead),
    waiting.length ? waiting.map(card) : empty("No call is waiting", "A rule with ", el("code", "otherwise: ask"), " holds its calls here."),
  ];
}

function card({ decision, expires_at: expiry }) {
  const note = el("input", { placeholder: "Note (the agent reads it if you refuse)", "aria-label": "Note" });
  const answer = (approve) => saving(() => post("approvals", { decision: decision.id, approve, note: note.value }));
  return el("article.card",
    title(decision),
    objections(decision).map(objection),
    evidence(decision),
    el("div.actions.footer",
      el("span.muted", "Lapses ", time(expiry)),
      note,
      el("button.wrong", { onclick: answer(false) }, "Refuse"),
      el("button.primary", { onclick: answer(true) }, "Approve")));
}
