// The row of tabs, with the arrow keys that a tab list is expected to have.

import { byId } from "./dom.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
const nameOf = (tab) => tab.getAttribute("aria-controls");
const listeners = [];
let current = nameOf(tabs[0]);

export const currentTab = () => current;

export const onTab = (listener) => listeners.push(listener);

export function openTab(name) {
  current = name;
  for (const tab of tabs) {
    const chosen = nameOf(tab) === name;
    tab.setAttribute("aria-selected", chosen);
    tab.tabIndex = chosen ? 0 : -1;
    byId(nameOf(tab)).hidden = !chosen;
  }
  document.body.dataset.tab = name;
  for (const listener of listeners) listener(name);
}

tabs.forEach((tab, index) => {
  tab.addEventListener("click", () => openTab(nameOf(tab)));
  tab.addEventListener("keydown", (event) => {
    const next = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    const target = tabs.at(next % tabs.length);
    target.focus();
    openTab(nameOf(target));
  });
});
