// Signing in, moving between screens, and the keyboard.

import { SignedOut, Unreachable, get, token } from "./api.js";
import { approvals } from "./approvals.js";
import { el, fill, refresh, reporting } from "./dom.js";
import { log, session } from "./log.js";
import { overview } from "./overview.js";
import { one, queue } from "./review.js";
import { poll, showCount } from "./waiting.js";

const SCREENS = { "/review": queue, "/decision": one, "/approvals": approvals, "/log": log, "/session": session };
const POLL_MILLISECONDS = 2000;

const [main, nav, alert, account, name, signOutButton] =
  ["main", "nav", "#alert", "#account", "#name", "#sign-out"].map((selector) => document.querySelector(selector));

/** Ends when another screen is asked for, so that a slow one does not replace it. */
let visit = new AbortController();
let isSignedIn = false;
/** What the screen could not be shown for, and what the alert says. */
let screenFailure = null;
let shownFailure = null;

async function render() {
  visit.abort();
  const { signal: leaving } = (visit = new AbortController());
  const [path, query] = location.hash.slice(1).split("?");
  for (const link of nav.querySelectorAll("a")) link.ariaCurrent = link.hash === `#${path || "/"}` ? "page" : null;
  // Until the next item is on the screen, a second key press must not judge it or the last one.
  main.inert = true;
  let content;
  let failure = null;
  try {
    if (!isSignedIn) await identify();
    content = await (SCREENS[path] ?? overview)(Object.fromEntries(new URLSearchParams(query)), leaving);
  } catch (error) {
    failure = error;
  }
  if (leaving.aborted) return;
  main.inert = false;
  if (failure instanceof SignedOut) throw failure;
  screenFailure = failure;
  showFailure(null);
  fill(main, failure ? failed(failure) : content);
  scrollTo(0, 0);
}

async function identify() {
  name.textContent = (await get("operator")).name;
  isSignedIn = true;
  nav.hidden = account.hidden = false;
  signOutButton.hidden = !token.get();
  reporting(poll)();
}

const failed = (error) =>
  el("div.empty",
    el("h1", "This could not be shown"),
    el("p.failed", { role: "alert" }, error.message),
    el("p.footer", el("button", { onclick: refresh }, "Try again")));

function showFailure(error) {
  shownFailure = error;
  Object.assign(alert, { hidden: !error?.message, textContent: error?.message ?? "" });
}

/** It also tells when the service is back. */
async function keepPolling() {
  if (isSignedIn) await reporting(recover)();
  setTimeout(keepPolling, POLL_MILLISECONDS);
}

async function recover() {
  await poll();
  if (shownFailure instanceof Unreachable) showFailure(null);
  if (screenFailure instanceof Unreachable && !main.inert) refresh();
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
    el("p.muted", "It is your own, ", el("code", "FORESTALL_OPERATOR_TOKEN"), ", or the one that the service printed at start."),
    el("button.primary", "Sign in")));
  input.focus();
}

function signOut() {
  token.forget();
  visit.abort();
  isSignedIn = false;
  nav.hidden = account.hidden = true;
  showCount(0);
  signIn();
}

addEventListener("failure", ({ detail: error }) => {
  if (error instanceof SignedOut) signOut();
  // A screen that failed says so itself.
  if (!(error instanceof Unreachable && screenFailure)) showFailure(error);
});

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select")) {
    if (event.key === "Escape" || (event.key === "Enter" && !event.target.form)) event.target.blur();
    return;
  }
  if (main.inert || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = [...main.querySelectorAll("[data-key]:not(.keyless *)")].find(({ dataset }) => dataset.key === event.key.toLowerCase());
  if (!control) return;
  event.preventDefault();
  if (!control.matches("input")) return control.click();
  control.focus();
  control.setSelectionRange(control.value.length, control.value.length);
});

addEventListener("hashchange", reporting(render));
nav.addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && refresh());
signOutButton.addEventListener("click", signOut);
refresh();
keepPolling();
