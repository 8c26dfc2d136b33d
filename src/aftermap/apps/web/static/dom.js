// Building elements. Strings always become text nodes, so nothing a user or a file wrote is ever read as markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `el("button.primary", { onclick, "aria-label": name }, "Go")`. Absent, false and empty children are left out. */
export function el(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (tag === "button") node.type = "button";
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("aria-")) node.setAttribute(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

/** Replaces a node's children. Focus returns to the child with the same `data-key`, so a keyboard keeps its place. */
export function fill(node, ...children) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.replaceChildren(...present(children));
  if (key) node.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

export const list = (selector, items) => items?.length > 0 && el(selector, {}, items.map((item) => el("li", { dir: "auto" }, item)));

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function spelt(name) {
  const words = name.replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export const empty = (title, text) => el("div.empty", {}, el("strong", {}, title), el("p", {}, text));

export const problem = (text) => el("p.problem", { role: "alert" }, text);

/** Warnings stay in sight; assumptions, which are many, fold away. */
export function caveats({ warnings = [], assumptions = [] }, shownWarnings = 2) {
  const more = warnings.slice(shownWarnings);
  return [
    list("ul.warnings", warnings.slice(0, shownWarnings)),
    more.length > 0 && el("details.warned", {}, el("summary", {}, counted(more.length, shownWarnings ? "more warning" : "warning")), list("ul.warnings", more)),
    assumptions.length > 0 && el("details", {}, el("summary", {}, counted(assumptions.length, "assumption")), list("ul.notes", assumptions)),
  ];
}
