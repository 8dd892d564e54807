// Judging one gate's objection.

import { Conflict, get, post } from "./api.js";
import { el, refresh, saveBeside } from "./dom.js";

const JUDGEMENTS = [["right", "r", "Right"], ["wrong", "w", "Wrong"], ["unsure", "u", "Unsure"]];

/** The latest label. `turn` is the gate's report if its advice changed, and `cameSecond` says that a colleague's stands. */
export let latest = null;

/** Notes that are typed and not saved, by decision and gate. */
const drafts = new Map();

/** Saves go one after another, so that a note cannot undo the judgement that follows it. */
let lastSave = Promise.resolve();

function save(label) {
  const saved = lastSave.then(() => post("labels", label));
  lastSave = saved.catch(() => {});
  return saved;
}

/** A label counts whether or not the report can be read. */
const adviceOn = (name) => get("report").then(({ gates }) => gates.find((gate) => gate.name === name), () => null);

export function judging(decision, gate, label) {
  const draft = `${decision.id} ${gate}`;
  const note = el("input", {
    placeholder: "Note", "aria-label": "Note", "data-key": "n", value: drafts.get(draft) ?? label?.note,
    oninput: unsaved, onchange: saveNote,
  });
  const status = el("span.muted.note-status", { role: "status" });
  const buttons = JUDGEMENTS.map(([judgement, key, words]) =>
    el(`button.${judgement}`, {
      "data-key": key,
      "aria-pressed": String(label?.judgement === judgement),
      // The second half of a double click may land on the next item.
      onclick: (event) => event.detail > 1 || judge(judgement),
    }, words, el("kbd", key.toUpperCase())));
  const controls = el("div.actions", note, buttons, status);
  const labelOf = (judgement) => ({ decision: decision.id, gate, judgement, note: note.value, only_first: !label });

  function unsaved() {
    drafts.set(draft, note.value);
    status.textContent = label ? "Enter saves the note." : "The note is saved with your judgement.";
  }

  async function saveNote() {
    if (!label || !(await saveBeside(controls, () => save(labelOf(label.judgement))))) return;
    drafts.delete(draft);
    status.textContent = "Note saved.";
  }

  /** The screen takes no other input meanwhile. */
  async function judge(judgement) {
    const main = document.querySelector("main");
    main.inert = true;
    const isSaved = await saveBeside(controls, async () => {
      const before = await adviceOn(gate);
      const cameSecond = await save(labelOf(judgement)).then(() => false, (error) => error instanceof Conflict || Promise.reject(error));
      drafts.delete(draft);
      const after = await adviceOn(gate);
      latest = { id: decision.id, gate, judgement, cameSecond, turn: before && after && before.advice !== after.advice && after };
    }).finally(() => (main.inert = false));
    if (isSaved) refresh();
  }

  return controls;
}
