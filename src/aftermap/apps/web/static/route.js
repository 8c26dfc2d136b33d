// Two points and the route between them.

import { byId, el, empty, fill } from "./dom.js";
import { frame, hint, map, onMap, reveal, shape, toLatLng, toPosition } from "./map.js";
import { markRoad, onMarks } from "./marks.js";
import { guarded } from "./notices.js";
import { viewIn } from "./overlays.js";
import { RunView, cancelRun, isActive } from "./runs.js";
import { layersOf, onState, state } from "./state.js";
import { currentTab, onTab } from "./tabs.js";

const form = byId("route-form");
const fields = [byId("route-start"), byId("route-end")];
const preference = byId("route-preference");
const drawn = L.layerGroup();
let line = null;
// The route before the last change of marks, drawn dashed.
let earlierLine = null;

const view = new RunView("route", "route", {
  // The route is drawn here, so the result to show is what it has to avoid.
  mapOf: ({ steps }) => steps.flatMap((step) => step.maps).find(({ title }) => title === "Closed roads")?.id,
  restore(request) {
    [request.start, request.end].forEach((at, index) => write(fields[index], at));
    preference.value = request.preference;
  },
  shown(run) {
    line = run?.outcome?.route;
    earlierLine = view.earlier?.route;
    draw();
    if (line && !earlierLine) reveal(fields.filter(read).reduce((all, field) => all.extend(toLatLng(read(field))), shape(line).getBounds()));
  },
});

const mode = () => byId("click-mode").querySelector(":checked").value;
const usable = () => currentTab() === "route" && frame === "earth" && layersOf("roads").length > 0;

function write(field, [x, y]) {
  field.value = `${y.toFixed(6)}, ${x.toFixed(6)}`;
  field.setCustomValidity("");
}

function read(field) {
  const [, y, x] = field.value.match(/^\s*(-?\d+(?:\.\d+)?)[\s,;]+(-?\d+(?:\.\d+)?)\s*$/)?.map(Number) ?? [];
  return Math.abs(y) <= 90 && Math.abs(x) <= 180 ? [x, y] : null;
}

function pin(field, letter) {
  const icon = L.divIcon({ className: "pin", html: el("span", {}, letter), iconSize: [28, 28] });
  return L.marker(toLatLng(read(field)), { icon, draggable: true, keyboard: false }).on("dragend", ({ target }) => {
    write(field, toPosition(target.getLatLng()));
    find();
  });
}

function draw() {
  drawn.clearLayers();
  hint(usable() ? instruction() : "");
  if (!usable()) return;
  if (earlierLine) drawn.addLayer(shape(earlierLine, { style: { color: "#5a6673", weight: 3, dashArray: "2 7" } }));
  if (line) {
    drawn.addLayer(shape(line, { style: { color: "#fff", weight: 10 } }));
    drawn.addLayer(shape(line, { style: { color: "#c2188f", weight: 5, className: "route-line" } }));
  }
  fields.forEach((field, index) => read(field) && drawn.addLayer(pin(field, "AB"[index])));
  drawn.addTo(map);
}

function instruction() {
  if (mode() !== "ends") return `Click a road to ${mode() === "closed" ? "close" : "reopen"} it`;
  if (!read(fields[0])) return "Click where the route starts";
  return read(fields[1]) ? "Drag A or B, or click to start a new route" : "Click where it ends";
}

function find() {
  const [start, end] = fields.map(read);
  if (isActive(view.run)) guarded(cancelRun)(view.run);
  if (start && end) view.start({ kind: "route", start, end, preference: preference.value });
  else view.clear();
}

onMap("click", (at) => {
  if (!usable()) return;
  if (mode() !== "ends") return markRoad(at, mode());
  if (fields.every(read)) fields.forEach((field) => (field.value = ""));
  write(fields.find((field) => !read(field)), at);
  find();
});

for (const field of fields) {
  field.addEventListener("input", () => field.setCustomValidity(read(field) ? "" : "Give latitude and longitude in degrees, such as 50.5432, 7.1201."));
}
form.addEventListener("submit", (event) => {
  event.preventDefault();
  find();
});
// The fields are emptied only after this event.
form.addEventListener("reset", () => setTimeout(find));
preference.addEventListener("change", find);
byId("click-mode").addEventListener("change", draw);
onMarks(find);
onMap("rebuilt", draw);
onTab((name) => {
  if (name === "route" && map) viewIn(state.frame);
  draw();
});
onState(() => {
  const lacking = !layersOf("roads").length ? "Add a road network under Data." : state.frame !== "earth" && "These layers are in an image’s pixels, not on the earth.";
  byId("route-tools").hidden = Boolean(lacking);
  fill(byId("route-needs"), lacking && empty("No roads to route on", lacking));
  draw();
});
