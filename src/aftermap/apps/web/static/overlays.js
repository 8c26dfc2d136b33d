// Which layers and results are drawn. The server draws them as tiles, so their size does not matter here.

import { call, path } from "./api.js";
import { el } from "./dom.js";
import { roleName } from "./layers.js";
import { drawLegend } from "./legend.js";
import { frame, frameEvent, map, onMap } from "./map.js";
import { guarded } from "./notices.js";
import { onState, state } from "./state.js";

// These fill the whole map, and would hide a hazard.
const BACKDROPS = ["population", "tree_cover"];
const IMAGES = ["optical", "sar"];

const infos = new Map();
const tiles = new Map();
const chosen = new Map();
let result = null;

function shownAtFirst(layer) {
  const others = state.layers.filter((other) => other.map && other !== layer);
  if (!layer.role || BACKDROPS.includes(layer.role)) return others.every((other) => !other.role || BACKDROPS.includes(other.role));
  const later = (other) => other.date && layer.date && (layer.date === "before" ? other.date !== "before" : other.date !== "before" && other.date > layer.date);
  return !others.some((other) => other.role === layer.role && later(other));
}

function entries() {
  const layers = state.layers.filter((layer) => infos.get(layer.map)).map((layer) => ({
    key: layer.id,
    info: infos.get(layer.map),
    title: layer.role ? roleName(layer.role) : layer.name,
    detail: [state.layers.some((other) => other !== layer && other.role === layer.role) && layer.role && layer.name, layer.date].filter(Boolean).join(", "),
    shown: chosen.get(layer.id) ?? shownAtFirst(layer),
    image: IMAGES.includes(layer.role),
  }));
  layers.sort((a, b) => b.info.order - a.info.order);
  const info = infos.get(result);
  const first = info ? [{ key: result, info, title: info.title, result: true, shown: chosen.get(result) ?? true }] : [];
  return [...first, ...layers].filter((entry) => entry.info.frame === frame);
}

/** The top one first. */
export const shownEntries = () => entries().filter((entry) => entry.shown);

function tileLayer({ id, credit }) {
  // Leaflet takes a credit as markup, so it is given text that the browser has escaped.
  const attribution = credit && el("span", {}, credit).outerHTML;
  return L.tileLayer(path`/maps/${id}/tiles/` + "{z}/{x}/{y}.png", { attribution, minZoom: -16, maxZoom: 24, keepBuffer: 1, updateWhenZooming: false });
}

function draw() {
  const shown = shownEntries();
  for (const [id, layer] of tiles) {
    if (shown.some(({ info }) => info.id === id)) continue;
    layer.remove();
    tiles.delete(id);
  }
  const focus = shown.find((entry) => entry.result);
  for (const entry of shown) {
    const { info } = entry;
    if (!tiles.has(info.id)) tiles.set(info.id, tileLayer(info).addTo(map));
    const faded = focus && !entry.result && !entry.image;
    tiles.get(info.id).setZIndex(2 * info.order + (entry.result ? 1 : 0)).setOpacity(faded ? 0.45 : 1);
  }
  drawLegend(entries(), (key, on) => {
    chosen.set(key, on);
    draw();
  });
}

const describe = guarded(async (id) => {
  if (!infos.has(id)) infos.set(id, await call("GET", path`/maps/${id}`));
  draw();
});

/** Draws one result over the faded layers, or none. */
export async function showResult(id) {
  result = id;
  chosen.delete(id);
  if (id) await describe(id);
  else if (map) draw();
}

onMap("rebuilt", () => tiles.clear());
onState(({ frame: newFrame, bounds, layers }) => {
  frameEvent(newFrame, bounds);
  draw();
  for (const layer of layers) if (layer.map) describe(layer.map);
});
