// The review queue, and one decision on its own.

import { get, post, search } from "./api.js";
import { evidence, objection, objections, timeline, title } from "./decision.js";
import { badge, el, empty, heading, section } from "./dom.js";
import { judging, latest } from "./labels.js";

/** The queue that was worked last, to go on with after a correction. */
let queueLink = "#/review";

export async function queue({ gate: only }) {
  const { gate, review } = await post("draws", { gate: only });
  queueLink = `#/review${search({ gate: only })}`;
  const lead = only ? `Objections of ${only}, drawn at random.` : "Objections drawn at random, from the least certain gate first.";
  const slip = latest && [
    !latest.cameSecond && el("span.muted", `Marked #${latest.id} `, badge(latest.judgement), ` for ${latest.gate}`),
    el("a.button", { href: `#/decision${search({ id: latest.id, gate: latest.gate })}`, "data-key": "b" }, "Go back", el("kbd", "B")),
  ];
  const top = [heading("Review", lead, slip), outcome()];
  if (!review) return [top, empty("Nothing to review", "Blocks and warnings come here as the gates fire.")];
  const { decision } = review;
  const own = objections(decision).filter((one) => one.gate === gate);
  const question = el("div.bar", el("strong", `Was ${gate} right to object?`), judging(decision, gate));
  return [top, layout(review, own.map(objection)), question];
}

/** The keys judge `gate`, or else the first that objected, until another's controls are used. */
export async function one({ id, gate }) {
  const review = await get(`decisions/${Number(id)}/review`);
  const { decision, labels } = review;
  const all = objections(decision);
  const keyed = all.find((found) => found.gate === gate) ?? all[0];
  const each = all.map((found) => {
    const label = labels.find((one) => one.gate === found.gate);
    const weight = label?.sampled ? "Drawn at random, so its label counts toward precision." : "Picked by hand, so a label is kept but not counted.";
    const takeKeys = ({ currentTarget }) => {
      for (const group of each) group.classList.toggle("keyless", group !== currentTarget);
      history.replaceState(null, "", `#/decision${search({ id, gate: found.gate })}`);
    };
    return el(found === keyed ? "div" : "div.keyless", { role: "group", "aria-label": found.gate, onfocusin: takeKeys },
      objection(found), el("div.judging", judging(decision, found.gate, label), el("p.muted", weight)));
  });
  const download = decision.kind === "tool" && el("button", { onclick: () => downloadCase(decision.id) }, "Download as a test case");
  const onward = el("a.button", { href: queueLink, "data-key": "q" }, "To the queue", el("kbd", "Q"));
  return [heading(`Decision ${decision.id}`, null, download, onward), latest?.id === decision.id && outcome(), layout(review, each)];
}

/** What came of the latest label. */
function outcome() {
  if (latest?.cameSecond) {
    return el("p.turn.unsure", { role: "status" }, `A colleague had just marked #${latest.id}, so their label stands and yours was not saved.`);
  }
  if (!latest?.turn) return null;
  const { name, advice, why } = latest.turn;
  return el(`p.turn.${advice}`, { role: "status" }, el("strong", name), " is now ", badge(advice), " ", why);
}

const layout = ({ decision, around }, found) =>
  el("div.split",
    el("article.card", title(decision), found, evidence(decision)),
    el("div.around", section("Around it", timeline(around, decision.id))));

async function downloadCase(id) {
  const { yaml } = await get(`decisions/${id}/case`);
  const href = URL.createObjectURL(new Blob([yaml], { type: "application/yaml" }));
  el("a", { href, download: `decision-${id}.test.yaml` }).click();
  URL.revokeObjectURL(href);
}
