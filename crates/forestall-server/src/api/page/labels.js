// Judging one gate's objection.

import { get, post } from "./api.js";
import { el, refresh, saveBeside } from "./dom.js";

const JUDGEMENTS = [["right", "r", "Right"], ["wrong", "w", "Wrong"], ["unsure", "u", "Unsure"]];

/** The latest label, wherever it was given. `turn` is the gate's report, if its advice changed. */
export let latest = null;

/** Saves go one after another, so that a note cannot undo the judgement that follows it. */
let lastSave = Promise.resolve();

function save(label) {
  const saved = lastSave.then(() => post("labels", label));
  lastSave = saved.catch(() => {});
  return saved;
}

/** A label counts whether or not the report can be read. */
const adviceOn = (name) => get("report").then(({ gates }) => gates.find((gate) => gate.name === name), () => null);

export function judging(decision, gate, { withKeys, label }) {
  const note = el("input", { placeholder: "Note (optional)", "aria-label": "Note", value: label?.note, "data-key": withKeys && "n", oninput: unsaved, onchange: saveNote });
  const status = el("span.muted.note-status", { role: "status" });
  const buttons = JUDGEMENTS.map(([judgement, key, words]) =>
    el(`button.${judgement}`, {
      "data-key": withKeys && key,
      "aria-pressed": String(label?.judgement === judgement),
      // The second half of a double click may land on the next item.
      onclick: (event) => event.detail > 1 || judge(judgement),
    }, words, withKeys && el("kbd", key.toUpperCase())));
  const controls = el("div.actions", note, buttons, status);
  const labelOf = (judgement) => ({ decision: decision.id, gate, judgement, note: note.value });

  function unsaved() {
    status.textContent = label ? "Enter saves the note." : "The note is saved with your judgement.";
  }

  async function saveNote() {
    if (label && await saveBeside(controls, () => save(labelOf(label.judgement)))) status.textContent = "Note saved.";
  }

  /** The screen takes no other input meanwhile. */
  async function judge(judgement) {
    const main = document.querySelector("main");
    main.inert = true;
    const isSaved = await saveBeside(controls, async () => {
      const before = await adviceOn(gate);
      await save(labelOf(judgement));
      const after = await adviceOn(gate);
      latest = { id: decision.id, gate, judgement, turn: before && after && before.advice !== after.advice && after };
    }).finally(() => (main.inert = false));
    if (isSaved) refresh();
  }

  return controls;
}
