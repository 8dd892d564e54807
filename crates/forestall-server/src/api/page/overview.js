// Every gate, with its evidence and the advice that follows.

import { get, search } from "./api.js";
import { badge, count, el, empty, heading, percent } from "./dom.js";

const URGENCY = ["likely_wrong", "ready_to_enforce", "keep_watching"];

const SEQUELS = {
  corrected: "corrected", repeated: "repeated", varied: "tried otherwise",
  gave_up: "gave up", capped: "reached the cap", open: "too early to say",
};

export async function overview() {
  const report = await get("report");
  const lead = `A gate is ready once sampled reviews show that over ${percent(report.threshold)} of its objections are right. Only the policy file changes a mode.`;
  const top = heading("Gates", lead, el("a.button.primary", { href: "#/review" }, "Start reviewing"));
  if (report.gates.length === 0) return [top, empty("The policy has no gates", "Add one, and it appears here.")];
  const rank = (gate) => URGENCY.indexOf(gate.advice);
  const gates = report.gates.toSorted((a, b) => rank(a) - rank(b) || b.fires - a.fires);
  const period = report.period_hours === 1 ? "hours" : "days";
  return [
    top,
    totals(gates),
    el("div.gates",
      el("div.columns.labels", ["Gate", `Fires over 30 ${period}`, "Precision, 95% interval", "Advice"].map((name) => el("span", name))),
      gates.map((gate) => row(gate, report))),
  ];
}

function totals(gates) {
  const sum = (of) => gates.reduce((total, gate) => total + Number(of(gate)), 0);
  return el("dl.totals", [
    ["Objections", sum((gate) => gate.fires)],
    ["Reviewed", sum(({ labels }) => labels.right + labels.wrong + labels.unsure)],
    ["Ready to enforce", sum((gate) => gate.advice === "ready_to_enforce")],
    ["Likely wrong", sum((gate) => gate.advice === "likely_wrong")],
    ["Evaluation errors", sum((gate) => gate.errors)],
  ].map(([name, value]) => el("div", el("dt", name), el("dd", count(value)))));
}

function row(gate, report) {
  const mode = gate.enforce_percent == null ? gate.mode : `trial at ${gate.enforce_percent}%`;
  const fired = gate.decisions > 0 ? `${count(gate.fires)} of ${count(gate.decisions)}` : "no calls yet";
  return el("details.gate", { "data-gate": gate.name },
    el("summary.columns",
      el("div", el("strong", gate.name), el("div.muted", mode, gate.decisions > 0 && gate.flags.map((flag) => badge(flag.kind)))),
      el("div.figure", bars(gate.fires_over_time, report), el("span.muted", fired)),
      whisker(gate, report.threshold),
      el("div", badge(gate.advice), gate.fires > 0 && gate.reviews_needed && el("div.muted", `about ${count(gate.reviews_needed)} more ${gate.reviews_needed === 1 ? "review" : "reviews"}`))),
    el("div.more",
      gate.description && el("p.muted", gate.description),
      el("p", gate.why),
      gate.flags.map((flag) => el("p", flag.message)),
      signals(gate),
      el("div.actions",
        el("a.button", { href: `#/review${search({ gate: gate.name })}` }, "Review this gate"),
        el("a.button", { href: `#/log${search({ gate: gate.name })}` }, "See its decisions"))));
}

function signals({ next, endings, trial, labels }) {
  const well = (group) => `${count(group.ended_well)} of ${count(group.sessions)} ended well`;
  const points = (share) => `${share > 0 ? "+" : ""}${(share * 100).toFixed(1)}`;
  const sequels = Object.entries(SEQUELS).filter(([key]) => next[key] > 0);
  return el("dl.signals", [
    ["Reviews", `${labels.right} right, ${labels.wrong} wrong, ${labels.unsure} unsure; ${labels.hand_picked} hand-picked and not counted`],
    ["After a rejection", sequels.map(([key, words]) => `${count(next[key])} ${words}`).join(", ")],
    ["Sessions it blocked in", endings.sessions > 0 && well(endings)],
    ["Trial", trial && `Enforced, ${well(trial.enforced)}. Warned, ${well(trial.warned)}.`],
    ["Difference", trial?.ci && `${points(trial.delta)} percentage points in the share that ended well (95% interval ${trial.ci.map(points).join(" to ")})`],
  ].filter(([, text]) => text).map(([name, text]) => [el("dt", name), el("dd", text)]));
}

function bars(fires, { periods_start: start, period_hours: hours }) {
  const most = Math.max(1, ...fires);
  return el("svg.bars", { viewBox: "0 0 150 28", role: "img", "aria-label": "Fires over time" }, fires.map((value, at) => {
    const height = Math.max(value ? 3 : 1, (value / most) * 28);
    const when = new Date(Date.parse(start) + at * hours * 3600_000).toLocaleString();
    return el(value ? "rect" : "rect.none", { x: at * 5, y: 28 - height, width: 4, height }, el("title", `${when}: ${value}`));
  }));
}

function whisker({ precision, precision_ci: [low, high], advice }, threshold) {
  const x = (share) => 5 + share * 140;
  const line = (kind, from, to, y1 = 14, y2 = 14) => el(`line.${kind}`, { x1: x(from), x2: x(to), y1, y2 });
  const isReviewed = precision != null;
  return el("div.figure",
    el(`svg.whisker.${advice}`, { viewBox: "0 0 150 28", "aria-hidden": "true" },
      line("track", 0, 1),
      line("threshold", threshold, threshold, 4, 24),
      isReviewed && [line("range", low, high), el("circle", { cx: x(precision), cy: 14, r: 4.5 })]),
    el("span.muted", isReviewed ? `${percent(precision)} (${percent(low)}–${percent(high)})` : "not reviewed"));
}
