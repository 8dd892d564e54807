// The decision log, and one session's timeline.

import { get, search } from "./api.js";
import { attempt, sessionLink, subject, timeline } from "./decision.js";
import { badge, el, empty, heading, time } from "./dom.js";

const PAGE = 50;
const VERDICTS = ["allow", "warn", "reject", "escalate", "hold"];

export async function log({ gate, session, verdict, before }) {
  const filter = { gate, session, verdict };
  const { decisions } = await get("decisions", { ...filter, before, limit: PAGE });
  const older = `#/log${search({ ...filter, before: decisions.at(-1)?.id })}`;
  return [
    heading("Log", "Every gated decision, newest first.", filters(filter)),
    decisions.length === 0 ? empty("No decisions", "None is stored that matches.") : el("div.scroll", el("table.log",
      el("tr", ["Time", "Verdict", "Call", "Gate", "Session"].map((name) => el("th", name))),
      decisions.map((decision) => el("tr",
        el("td.muted", time(decision.at)),
        el("td", badge(decision.verdict)),
        el("td.call", el("a", { href: `#/decision?id=${decision.id}` }, subject(decision)), " ", el("code.muted", attempt(decision))),
        el("td", decision.gate),
        el("td", sessionLink(decision.session)))))),
    decisions.length === PAGE && el("p", el("a.button", { href: older }, "Older")),
  ];
}

function filters({ gate, session, verdict }) {
  const apply = (event) => {
    event.preventDefault();
    location.hash = `#/log${search(Object.fromEntries(new FormData(event.currentTarget)))}`;
  };
  return el("form.actions", { onsubmit: apply },
    el("input", { name: "session", value: session, placeholder: "Session", "aria-label": "Session" }),
    el("input", { name: "gate", value: gate, placeholder: "Gate", "aria-label": "Gate" }),
    el("select", { name: "verdict", "aria-label": "Verdict" },
      el("option", { value: "" }, "Any verdict"),
      VERDICTS.map((word) => el("option", { selected: word === verdict }, word))),
    el("button", "Filter"));
}

export async function session({ session: id }) {
  const { events, truncated, success } = await get("timeline", { session: id });
  if (events.length === 0) return [heading(`Session ${id}`), empty("No such session", "It may have been pruned.")];
  const ending = success == null ? "The host has not said how it ended." : `It ended ${success ? "well" : "badly"}.`;
  return [
    heading(`Session ${id}`, truncated ? `${ending} These are its last ${events.length} events.` : ending),
    el("div.card", timeline(events)),
  ];
}
