// Signing in, moving between screens, and the keyboard.

import { SignedOut, get, token } from "./api.js";
import { approvals } from "./approvals.js";
import { el, refresh, reporting } from "./dom.js";
import { log, session } from "./log.js";
import { overview } from "./overview.js";
import { one, queue } from "./review.js";

const SCREENS = { "/review": queue, "/decision": one, "/approvals": approvals, "/log": log, "/session": session };
const POLL_MILLISECONDS = 10_000;

const [main, nav, alert, waiting] = ["main", "nav", "#alert", "#waiting"].map((name) => document.querySelector(name));

/** Counts renderings, so that a slow one does not replace a later one. */
let latest = 0;

async function render() {
  const turn = ++latest;
  nav.hidden = !token.get();
  if (nav.hidden) return signIn();
  const [path, query] = location.hash.slice(1).split("?");
  for (const link of nav.querySelectorAll("a")) link.ariaCurrent = link.hash === `#${path || "/"}` ? "page" : null;
  // Until the next item is on the screen, a second key press must not judge it or the last one.
  main.inert = true;
  try {
    const content = await (SCREENS[path] ?? overview)(Object.fromEntries(new URLSearchParams(query)));
    if (turn !== latest) return;
    alert.hidden = true;
    main.replaceChildren(el("div", content));
    scrollTo(0, 0);
  } catch (error) {
    if (turn !== latest) return;
    main.replaceChildren();
    throw error;
  } finally {
    if (turn === latest) main.inert = false;
  }
  await countWaiting();
}

async function countWaiting() {
  if (!token.get()) return;
  const { length } = (await get("approvals")).approvals;
  Object.assign(waiting, { hidden: length === 0, textContent: length });
  // A list in use is left alone, so that no call moves under the pointer.
  if (length > 0 && location.hash === "#/approvals" && !main.inert && main.querySelector(".empty")) refresh();
}

function signIn() {
  const input = el("input", { id: "token", type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "current-password" });
  const submit = (event) => {
    event.preventDefault();
    token.set(input.value.trim());
    refresh();
  };
  main.inert = false;
  main.replaceChildren(el("form.card.sign-in", { onsubmit: submit },
    el("h1", "Sign in"),
    el("label", { for: "token" }, "Operator token"),
    input,
    el("p.muted", "It is ", el("code", "FORESTALL_OPERATOR_TOKEN"), ", or the one that the service printed at start."),
    el("button.primary", "Sign in")));
  input.focus();
}

function signOut() {
  token.forget();
  refresh();
}

addEventListener("failure", ({ detail: error }) => {
  if (error instanceof SignedOut) signOut();
  Object.assign(alert, { hidden: false, textContent: error.message });
});

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select")) {
    if (event.key === "Escape" || (event.key === "Enter" && !event.target.form)) event.target.blur();
    return;
  }
  if (main.inert || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = [...main.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === event.key.toLowerCase());
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
});

addEventListener("hashchange", reporting(render));
nav.addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && refresh());
document.querySelector("#sign-out").addEventListener("click", signOut);
setInterval(reporting(countWaiting), POLL_MILLISECONDS);
refresh();
