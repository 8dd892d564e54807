// The service's API. The token lasts as long as the tab, and is never a cookie.

// Several services may stand behind one proxy, each under its own path.
const KEY = `forestall-token ${location.pathname}`;
const TIMEOUT_MILLISECONDS = 60_000;

export class SignedOut extends Error {}

/** The service has not answered, though something in front of it may have. */
export class Unreachable extends Error {}

/** What was to be changed has changed meanwhile. */
export class Conflict extends Error {}

export const token = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  forget: () => sessionStorage.removeItem(KEY),
};

export const get = (path, query) => request(`${path}${search(query)}`, {});

export const post = (path, body) => request(path, { method: "POST", body: JSON.stringify(body) });

export function search(query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

async function request(path, options) {
  const { response, body } = await exchange(path, options);
  if (response.ok) return body;
  if (response.status === 401) throw new SignedOut(token.get() ? "That is not the operator's token." : "");
  const sentence = `${body.error[0].toUpperCase()}${body.error.slice(1)}.`;
  if (response.status === 403 && path === "operator") throw new SignedOut(sentence);
  if (response.status === 409) throw new Conflict(sentence);
  // That is the store, and it too may come back.
  throw response.status === 503 ? new Unreachable(sentence) : new Error(sentence);
}

async function exchange(path, options) {
  const headers = { "content-type": "application/json" };
  // A sign-in proxy sends the token itself.
  if (token.get()) headers.authorization = `Bearer ${token.get()}`;
  let response;
  try {
    response = await fetch(`v1/${path}`, { ...options, headers, signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) });
    const body = JSON.parse(await response.text(), keepDigits);
    if (response.ok || typeof body.error === "string") return { response, body };
  } catch {
    // What a proxy or the browser says is of no use to an operator.
  }
  if (response?.status < 500) throw new Unreachable("Something other than the service answered. Reload the page to sign in again.");
  throw new Unreachable(`The service cannot be reached${response ? ` (error ${response.status})` : ""}.`);
}

// Whoever approves a call must see its id as it was sent, not rounded to a double.
function keepDigits(_, value, context) {
  if (typeof value !== "number" || !context?.source) return value;
  const isExact = Math.abs(value) <= Number.MAX_SAFE_INTEGER && significant(context.source) === significant(String(value));
  return isExact ? value : JSON.rawJSON(context.source);
}

const significant = (number) => number.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");
