// The legend, with a switch for each layer.

import { byId, el, fill } from "./dom.js";

const box = byId("legend");
const roomy = matchMedia("(min-width: 761px)");
box.open = roomy.matches;
roomy.addEventListener("change", () => (box.open = roomy.matches));

const swatch = ({ colour, shape }) => el(`span.swatch.${shape}`, { style: { color: colour } });

function item({ key, info, title, detail, shown, greyed, result }, toggle) {
  const tick = el("input", { type: "checkbox", checked: shown, "data-key": key, onchange: () => toggle(key, tick.checked) });
  const single = info.legend.length === 1 && !result;
  const first = info.legend.length > 0 && swatch(greyed ? { ...info.legend[0], colour: "#b4b6b8" } : info.legend[0]);
  return el(
    result ? "li.result" : "li",
    {},
    el("label", {}, tick, el("span", {}, el("bdi", {}, title), " ", el("small", {}, result ? "result" : detail)), shown && (single || greyed) && first),
    shown && !single && !greyed && el("ul.plain", {}, info.legend.map((entry) => el("li", {}, swatch(entry), el("bdi", {}, entry.label)))),
  );
}

export function drawLegend(entries, toggle) {
  box.hidden = !entries.length;
  fill(byId("legend-body"), el("ul.plain", {}, entries.map((entry) => item(entry, toggle))));
}
