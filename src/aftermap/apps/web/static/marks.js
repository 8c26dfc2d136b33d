// Roads that the user closed or reopened: their list, and their lines on the map.

import { call, path } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { frame, map, onMap, reveal, toLatLng } from "./map.js";
import { clearNotice, guarded } from "./notices.js";
import { onState, refresh, state } from "./state.js";

const LOOKS = { closed: { colour: "#a3123a", sign: "×", word: "Closed" }, open: { colour: "#14508c", sign: "✓", word: "Reopened" } };
const drawn = L.layerGroup();
const listeners = [];

export const onMarks = (listener) => listeners.push(listener);

const change = guarded(async (...request) => {
  clearNotice();
  await call(...request);
  await refresh();
  for (const listener of listeners) listener();
});

export const markRoad = (at, wanted) => change("POST", path`/marks`, { at, state: wanted, zoom: map.getZoom() });

function draw(mark) {
  const { colour, sign, word } = LOOKS[mark.state];
  const line = L.polyline(mark.line.map(toLatLng), { color: colour, weight: 7, interactive: false }).addTo(drawn);
  const icon = L.divIcon({ className: `pin ${mark.state}`, html: el("span", {}, sign), iconSize: [20, 20] });
  L.marker(line.getCenter(), { icon, interactive: false, keyboard: false }).addTo(drawn);
  const name = mark.name ?? "Unnamed road";
  return el(
    "li.row",
    {},
    el("span", {}, el(`span.badge.${mark.state}`, {}, word), " ", el("button.link", { onclick: () => reveal(line.getBounds()) }, name), " ", mark.note),
    el("button", { "aria-label": `Undo the mark on ${name}`, onclick: () => change("DELETE", path`/marks/${mark.id}`) }, "Undo"),
  );
}

function drawAll() {
  const marks = frame === "earth" ? state.marks : [];
  drawn.clearLayers().addTo(map);
  fill(
    byId("marks"),
    marks.length > 0 && [
      el("h2", {}, "Roads you marked"),
      el("p.note", {}, "They count in every later route, answer and report."),
      el("ul.plain.lines", {}, marks.map(draw)),
    ],
  );
}

onState(drawAll);
onMap("rebuilt", drawAll);
