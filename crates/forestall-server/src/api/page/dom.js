// Building the page. Data only ever becomes text nodes, never markup.

import { SignedOut } from "./api.js";

const SVG_TAGS = new Set(["svg", "rect", "line", "circle", "title"]);

/** An element from "tag.class.class", optional attributes, and children. */
export function el(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), reporting(value));
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...content.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

/** Makes a handler's failure an event that the page shows. */
export const reporting = (handler) => async (event) => {
  try {
    await handler(event);
  } catch (error) {
    dispatchEvent(new CustomEvent("failure", { detail: error }));
  }
};

export const refresh = () => dispatchEvent(new Event("hashchange"));

/** Puts children into a node, as `el` takes them. */
export const fill = (node, ...content) => node.replaceChildren(...el("div", content).childNodes);

/** Says beside `controls` that `save` has failed, if it does. Gives whether it succeeded. */
export async function saveBeside(controls, save) {
  controls.querySelector(".unsaved")?.remove();
  try {
    await save();
    return true;
  } catch (error) {
    if (error instanceof SignedOut) throw error;
    const words = el("p.unsaved", { role: "alert" }, `Not saved. ${error.message}`);
    controls.append(words);
    words.scrollIntoView({ block: "nearest" });
    return false;
  }
}

export const count = (number) => number.toLocaleString();

export const percent = (share) => `${Math.round(share * 100)}%`;

export const time = (text) =>
  el("time", { title: text }, new Date(text).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" }));

export const badge = (word) => el(`span.badge.${word}`, word.replaceAll("_", " "));

export const heading = (title, lead, ...actions) =>
  el("div.heading", el("div", el("h1", title), lead && el("p.muted", lead)), el("div.actions", actions));

export const empty = (title, ...advice) => el("div.empty", el("h2", title), el("p.muted", advice));

export const section = (title, ...content) => el("section", el("h3", title), content);
