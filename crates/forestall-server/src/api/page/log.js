// The decision log, and one session's timeline.

import { get, search } from "./api.js";
import { attempt, sessionLink, subject, summary, timeline } from "./decision.js";
import { badge, el, empty, heading, refresh, time } from "./dom.js";

const PAGE = 50;
const SESSIONS = 20;
const VERDICTS = ["allow", "warn", "reject", "escalate", "hold"];

export async function log({ search: words, gate, session, verdict, before }) {
  const filter = { search: words?.trim(), gate, session, verdict };
  const top = [heading("Log", "Every gated decision, newest first."), filters(filter)];
  if (filter.search && !/[\p{L}\p{N}]/u.test(filter.search)) return [top, empty("No decisions", "A search needs a letter or a digit.")];
  const { decisions, ungated } = await get("decisions", { ...filter, before, limit: PAGE });
  const older = `#/log${search({ ...filter, before: decisions.at(-1)?.id })}`;
  return [
    top,
    decisions.length + ungated.length === 0 && empty("No decisions", "None is stored that matches."),
    decisions.length > 0 && table(decisions),
    decisions.length === PAGE && el("p", el("a.button", { href: older }, "Older")),
    ungated.length > 0 && el("section.past", el("h2", "Calls that no gate looked at"),
      el("p.muted", `The last one that matches in each of the latest ${SESSIONS} sessions. More words narrow it down.`), table(ungated)),
  ];
}

const table = (events) =>
  el("table.log",
    el("thead", el("tr", ["Time", "Verdict", "Call", "Session"].map((name) => el("th", name)))),
    el("tbody", events.map((event) => el("tr",
      el("td.muted.when", time(event.at)),
      el("td", badge(event.verdict ?? "ungated")),
      el("td.what", el("p.call", name(event), " ", el("code.muted", attempt(event))), summary(event)),
      el("td.where", sessionLink(event.session))))));

const name = (event) => (event.id == null ? subject(event) : el("a", { href: `#/decision?id=${event.id}` }, subject(event)));

function filters({ search: words, gate, session, verdict }) {
  const apply = (event) => {
    event.preventDefault();
    const hash = `#/log${search(Object.fromEntries(new FormData(event.currentTarget)))}`;
    if (hash === location.hash) refresh();
    else location.hash = hash;
  };
  return el("form.actions.filters", { role: "search", onsubmit: apply },
    el("input", { type: "search", name: "search", value: words, placeholder: "An order, a user, a session or any word", "aria-label": "Search", "data-key": "/" }),
    el("input", { name: "session", value: session, placeholder: "Exact session", "aria-label": "Session" }),
    el("input", { name: "gate", value: gate, placeholder: "Gate", "aria-label": "Gate" }),
    el("select", { name: "verdict", "aria-label": "Verdict" },
      el("option", { value: "" }, "Any verdict"),
      VERDICTS.map((word) => el("option", { selected: word === verdict }, word))),
    el("button.primary", "Find"));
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
