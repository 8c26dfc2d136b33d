// A click on the map tells what lies there.

import { call, path } from "./api.js";
import { el } from "./dom.js";
import { map, onMap, shape, toLatLng } from "./map.js";
import { guarded } from "./notices.js";
import { shownEntries } from "./overlays.js";
import { currentTab } from "./tabs.js";

const OUTLINE = { color: "#1b2530", weight: 3, fill: false };
let latest = 0;

function table({ title }, { properties }) {
  const rows = Object.entries(properties).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", { dir: "auto" }, value)));
  return el("section", {}, el("h3", {}, title), el("dl.pairs", {}, rows));
}

async function identify([x, y]) {
  const turn = ++latest;
  const entries = shownEntries().filter((entry) => !entry.image);
  const replies = await Promise.all(entries.map(({ info }) => call("GET", path`/maps/${info.id}/at?x=${x}&y=${y}&zoom=${map.getZoom()}`)));
  const hits = entries.map((entry, index) => [entry, replies[index][0]]).filter(([, found]) => found);
  if (turn !== latest || !hits.length) return;
  const outline = shape(hits[0][1].geometry, { style: OUTLINE, pointToLayer: (_, at) => L.circleMarker(at, { radius: 8, interactive: false }) });
  L.popup({ maxHeight: 260, minWidth: 220 })
    .setLatLng(toLatLng([x, y]))
    .setContent(el("div", {}, hits.map((hit) => table(...hit))))
    .on("remove", () => outline.remove())
    .openOn(map);
  outline.addTo(map);
}

onMap("click", guarded((at) => currentTab() !== "route" && identify(at)));
