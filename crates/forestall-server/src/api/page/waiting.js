// Keeping track of the calls that wait, whichever screen is shown.

import { get } from "./api.js";

/** The service lists no more than this. */
const LISTED = 200;

const counter = document.querySelector("#waiting");
const undelivered = document.querySelector("#undelivered");

/** Asks for the waiting calls, counts them in the tab's title, and tells whoever listens. */
export async function poll() {
  const { approvals, undelivered_alerts: alerts } = await get("approvals");
  undelivered.hidden = alerts === 0;
  showCount(approvals.length);
  dispatchEvent(new CustomEvent("waiting", { detail: approvals }));
  return approvals;
}

export function showCount(count) {
  const text = count < LISTED ? String(count) : `${LISTED}+`;
  Object.assign(counter, { hidden: count === 0, textContent: text });
  document.title = count === 0 ? "Forestall" : `(${text}) Forestall`;
}
