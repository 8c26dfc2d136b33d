// What is going on, and errors that belong to no one panel.

import { byId, el } from "./dom.js";

const underWay = [];

/** Names the work in the top bar until its promise settles. */
export async function during(text, promise) {
  const show = () => (byId("activity").textContent = underWay.at(-1) ?? "");
  underWay.push(text);
  show();
  try {
    return await promise;
  } finally {
    underWay.splice(underWay.indexOf(text), 1);
    show();
  }
}

export const clearNotice = () => byId("notices").replaceChildren();

export function notify(error) {
  const dismiss = el("button.quiet", { "aria-label": "Dismiss", onclick: clearNotice }, "×");
  byId("notices").replaceChildren(el("div.problem", { role: "alert" }, el("span", {}, error.message), dismiss));
}

/** Wraps a handler so that its failure is shown to the user. */
export const guarded = (action) => async (...args) => {
  try {
    return await action(...args);
  } catch (error) {
    notify(error);
  }
};
