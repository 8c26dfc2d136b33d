// Which layers and results are drawn. The server draws them as tiles, so their size does not matter here.

import { call, path } from "./api.js";
import { byId } from "./dom.js";
import { roleName } from "./layers.js";
import { drawLegend } from "./legend.js";
import { attributionOf, frame, frameEvent, map, onMap } from "./map.js";
import { guarded } from "./notices.js";
import { byDate, onState, state } from "./state.js";

// These fill the whole map, and would hide a hazard.
const BACKDROPS = ["population", "tree_cover"];
const IMAGES = ["optical", "sar"];
const HAZARD_ORDER = 2;
const POINT_ORDER = 4;

const switcher = byId("other-frame");
const infos = new Map();
const tiles = new Map();
const chosen = new Map();
let result = null;

const otherFrame = () => (frame === "earth" ? "pixels" : "earth");

function shownAtFirst(layer) {
  const others = state.layers.filter((other) => other.map && other !== layer);
  if (!layer.role || BACKDROPS.includes(layer.role)) return others.every((other) => !other.role || BACKDROPS.includes(other.role));
  return !others.some((other) => other.role === layer.role && layer.date && other.date && byDate(layer, other) < 0);
}

function entries() {
  const layers = state.layers.filter((layer) => infos.get(layer.map)).map((layer) => {
    const info = infos.get(layer.map);
    const twin = layer.role && state.layers.some((other) => other !== layer && other.role === layer.role && other.date === layer.date);
    // Grey points could be taken for a class of a result that is points too.
    const alike = info.order === POINT_ORDER && infos.get(result)?.order === POINT_ORDER;
    return {
      key: layer.id,
      info,
      title: layer.role ? roleName(layer.role) : layer.name,
      detail: [twin && layer.name, layer.date].filter(Boolean).join(", "),
      shown: chosen.get(layer.id) ?? (shownAtFirst(layer) && !alike),
      image: IMAGES.includes(layer.role),
      // Beside a result, the colours of other features could be taken for its own.
      greyed: infos.has(result) && chosen.get(result) !== false && info.order > HAZARD_ORDER,
    };
  });
  layers.sort((a, b) => b.info.order - a.info.order);
  const info = infos.get(result);
  const first = info ? [{ key: result, info, title: info.title, result: true, shown: chosen.get(result) ?? true }] : [];
  return [...first, ...layers];
}

const inFrame = (wanted) => entries().filter(({ info }) => info.frame === wanted);

/** The top one first. */
export const shownEntries = () => inFrame(frame).filter((entry) => entry.shown);

function tileLayer({ id, credit }) {
  const attribution = attributionOf(credit);
  return L.tileLayer(path`/maps/${id}/tiles/` + "{z}/{x}/{y}.png", { attribution, minZoom: -16, maxZoom: 24, keepBuffer: 1, updateWhenZooming: false });
}

function draw() {
  const shown = shownEntries();
  for (const [id, layer] of tiles) {
    if (shown.some(({ info }) => info.id === id)) continue;
    layer.remove();
    tiles.delete(id);
  }
  for (const { info, greyed, result: isResult } of shown) {
    if (!tiles.has(info.id)) tiles.set(info.id, tileLayer(info).addTo(map));
    const layer = tiles.get(info.id).setZIndex(info.order + (isResult ? 10 : 0));
    // Over an image, a result lets it show through.
    layer.setOpacity(isResult && shown.some((entry) => entry.image) ? 0.7 : 1);
    layer.getContainer().classList.toggle("greyed", Boolean(greyed));
  }
  drawLegend(inFrame(frame), (key, on) => {
    chosen.set(key, on);
    draw();
  });
  switcher.hidden = !inFrame(otherFrame()).length;
  switcher.textContent = frame === "earth" ? "Show the image (it has no coordinates)" : "Show the layers with coordinates";
}

/** Layers on the earth and in an image's pixels cannot share a view. */
export function viewIn(wanted) {
  const bounds = wanted === state.frame ? state.bounds : inFrame(wanted).at(-1)?.info.bounds;
  frameEvent(wanted, bounds ?? null);
  draw();
}

export const mapInfo = guarded(async (id) => {
  if (!infos.has(id)) infos.set(id, await call("GET", path`/maps/${id}`));
  return infos.get(id);
});

/** Draws one result over the layers, or none. */
export async function showResult(id) {
  result = id;
  chosen.delete(id);
  const info = id && (await mapInfo(id));
  if (id !== result || !map) return;
  if (info && info.frame !== frame) viewIn(info.frame);
  else draw();
}

switcher.addEventListener("click", () => viewIn(otherFrame()));
onMap("rebuilt", () => tiles.clear());
onState(({ layers }) => {
  viewIn(state.frame);
  for (const layer of layers) if (layer.map) mapInfo(layer.map).then(draw);
});
