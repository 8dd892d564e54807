// The review queue, and one decision on its own.

import { get, post, search } from "./api.js";
import { evidence, objection, objections, timeline, title } from "./decision.js";
import { badge, el, empty, heading, saving, section } from "./dom.js";

const JUDGEMENTS = [["right", "r", "Right"], ["wrong", "w", "Wrong"], ["unsure", "u", "Unsure"]];

/** The queue's last label, so that a slip can be corrected. */
let last = null;

export async function queue({ gate: only }) {
  const { gate, review } = await post("draws", { gate: only });
  const lead = only ? `Objections of ${only}, drawn at random.` : "Objections drawn at random, from the least certain gate first.";
  const top = heading("Review", lead, last && el("span.muted", `Marked #${last.id} `, badge(last.judgement)),
    last && el("a.button", { href: `#/decision${search({ id: last.id })}`, "data-key": "b" }, "Go back", el("kbd", "B")));
  if (!review) return [top, empty("Nothing to review", "Blocks and warnings come here as the gates fire.")];
  const { decision } = review;
  const question = judging(decision, gate, { withKeys: true, done: (judgement) => (last = { id: decision.id, judgement }) });
  const own = objections(decision).filter((one) => one.gate === gate);
  return [top, layout(review, own.map(objection)), el("div.bar", el("strong", `Was ${gate} right to object?`), question)];
}

export async function one({ id }) {
  const review = await get(`decisions/${Number(id)}/review`);
  const { decision, labels } = review;
  const each = objections(decision).map((found, at) => {
    const label = labels.find(({ gate }) => gate === found.gate);
    const weight = label?.sampled ? "Drawn at random, so its label counts toward precision." : "Picked by hand, so a label is kept but not counted.";
    const question = judging(decision, found.gate, { withKeys: at === 0, label });
    return el("div", objection(found), el("div.judging", question, el("p.muted", weight)));
  });
  const download = decision.kind === "tool" && el("button", { onclick: () => downloadCase(decision.id) }, "Download as a test case");
  const onward = el("a.button", { href: "#/review", "data-key": "q" }, "To the queue", el("kbd", "Q"));
  return [heading(`Decision ${decision.id}`, null, download, onward), layout(review, each)];
}

const layout = ({ decision, around }, found) =>
  el("div.split",
    el("article.card", title(decision), found, evidence(decision)),
    el("aside", section("Around it", timeline(around, decision.id))));

function judging(decision, gate, { withKeys, label, done }) {
  const note = el("input", { placeholder: "Note (optional)", "aria-label": "Note", value: label?.note, "data-key": withKeys && "n" });
  const buttons = JUDGEMENTS.map(([judgement, key, words]) =>
    el(`button.${judgement}`, {
      "data-key": withKeys && key,
      "aria-pressed": String(label?.judgement === judgement),
      onclick: saving(async () => {
        await post("labels", { decision: decision.id, gate, judgement, note: note.value });
        done?.(judgement);
      }),
    }, words, withKeys && el("kbd", key.toUpperCase())));
  return el("div.actions", note, buttons);
}

async function downloadCase(id) {
  const { yaml } = await get(`decisions/${id}/case`);
  const href = URL.createObjectURL(new Blob([yaml], { type: "application/yaml" }));
  el("a", { href, download: `decision-${id}.test.yaml` }).click();
  URL.revokeObjectURL(href);
}
