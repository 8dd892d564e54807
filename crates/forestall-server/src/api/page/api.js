// The service's API. The token lasts as long as the tab, and is never a cookie.

const KEY = "forestall-token";

export class SignedOut extends Error {}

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
  const headers = { authorization: `Bearer ${token.get()}`, "content-type": "application/json" };
  const response = await fetch(`v1/${path}`, { ...options, headers });
  const body = JSON.parse(await response.text(), keepDigits);
  if (response.status === 401) throw new SignedOut("That is not the operator's token.");
  if (response.status === 403) throw new SignedOut(body.error);
  if (!response.ok) throw new Error(body.error);
  return body;
}

// Whoever approves a call must see its id as it was sent, not rounded to a double.
function keepDigits(_, value, context) {
  if (typeof value !== "number" || !context?.source) return value;
  const isExact = Math.abs(value) <= Number.MAX_SAFE_INTEGER && significant(context.source) === significant(String(value));
  return isExact ? value : JSON.rawJSON(context.source);
}

const significant = (number) => number.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");
