// Place names, as many as fit without touching.

import { el } from "./dom.js";
import { attributionOf, frame, map, onMap, toLatLng } from "./map.js";
import { layersOf, onState, state } from "./state.js";

const LETTER_PX = 7;
const LONGEST = 28;
const drawn = L.layerGroup();

function draw() {
  drawn.clearLayers().addTo(map);
  if (frame !== "earth") return;
  const view = L.bounds([0, 0], map.getSize());
  const attribution = attributionOf([...layersOf("places"), ...layersOf("zones")][0]?.credit);
  const taken = [];
  for (const { name, at } of state.names) {
    const text = name.length > LONGEST ? `${name.slice(0, LONGEST)}…` : name;
    const point = map.latLngToContainerPoint(toLatLng(at));
    const half = (text.length * LETTER_PX) / 2 + 6;
    const box = L.bounds(point.add([-half, -26]), point.add([half, 4]));
    if (!view.contains(box) || taken.some((other) => other.intersects(box))) continue;
    taken.push(box);
    const icon = L.divIcon({ className: "place", html: el("bdi", {}, text), iconSize: [0, 0] });
    L.marker(toLatLng(at), { icon, interactive: false, keyboard: false, pane: "shadowPane", attribution }).addTo(drawn);
  }
}

onMap("rebuilt", () => map.on("moveend", draw));
onState(draw);
