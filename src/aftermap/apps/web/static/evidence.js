// The drawer that traces a figure to its step, the steps before that, and the files.

import { byId, caveats, el, fill, list, spelt } from "./dom.js";
import { showResult } from "./overlays.js";

const LONGEST_NUMBER = 14;
const drawer = byId("evidence");
let opener = null;

/** A count's text has no unit, so it is added unless the label names it. */
export function figureValue({ label, text, unit }) {
  const unsaid = unit && unit !== "count" && /\d$/.test(text) && !label.toLowerCase().includes(unit);
  return el(text.length > LONGEST_NUMBER ? "span.value.words" : "span.value", {}, el("bdi", {}, text), unsaid && el("small", {}, ` ${unit}`));
}

function text(value) {
  if (Array.isArray(value)) return value.map(text).join(", ") || "none";
  if (value === null || typeof value !== "object") return String(value);
  if (value.column && value.op) return `${value.column} ${value.op} ${text(value.value ?? "")}`;
  return Object.entries(value).map(([name, item]) => `${name}: ${text(item)}`).join("; ");
}

function pairs(values) {
  const rows = Object.entries(values).filter(([, value]) => value !== null);
  return el("dl.pairs", {}, rows.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, text(value)))));
}

export function stepCard(step, open = false) {
  const outcome = step.status === "done" ? (step.cached ? "from the cache" : `${step.seconds.toFixed(2)} s`) : step.status;
  return el(
    "li",
    {},
    el(
      "details",
      { open },
      el("summary", {}, el("b", {}, spelt(step.tool)), " ", el("small", {}, `${step.id} · ${outcome}`)),
      el("p", {}, step.description),
      step.reason && el("p.note", {}, step.reason),
      pairs(step.arguments),
      caveats(step, 0),
      el("details", {}, el("summary", {}, "Unrounded output"), el("pre", { tabindex: 0 }, JSON.stringify(step.output, null, 1))),
      step.maps.map(({ id, title }) => el("button.link", { onclick: () => showResult(id) }, `Show on the map: ${title}`)),
    ),
  );
}

/** A step and all that it rests on, in the order they ran. */
function lineage(id, steps) {
  const needed = new Set([id]);
  for (const step of steps.toReversed()) if (needed.has(step.id)) step.uses.forEach((used) => needed.add(used));
  return steps.filter((step) => needed.has(step.id));
}

export function closeEvidence() {
  if (drawer.contains(document.activeElement)) opener.focus();
  opener?.removeAttribute("aria-current");
  drawer.hidden = true;
}

export function showEvidence(figure, outcome, button) {
  closeEvidence();
  opener = button;
  button.setAttribute("aria-current", true);
  const chain = lineage(figure.step, outcome.steps);
  fill(
    drawer,
    el("div.row", {}, el("p.kicker", {}, "Evidence"), el("button.quiet", { "aria-label": "Close the evidence", onclick: closeEvidence }, "×")),
    el("h3", {}, figure.label),
    figureValue(figure),
    el("h2", {}, "How it was computed"),
    el("ol.steps", {}, chain.map((step) => stepCard(step, step.id === figure.step))),
    chain.at(-1)?.inputs.length > 0 && [el("h2", {}, "From these files"), list("ul.notes", chain.at(-1).inputs)],
  );
  drawer.hidden = false;
  drawer.scrollTop = 0;
  drawer.focus({ preventScroll: true });
  showResult(figure.map);
}

window.addEventListener("keydown", ({ key }) => key === "Escape" && closeEvidence());
