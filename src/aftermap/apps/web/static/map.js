// The Leaflet map, on the earth or in an image's pixels. Positions are the API's: [x, y].

import { byId, el } from "./dom.js";

const container = byId("map");
// Rows count downwards, as the tiles do.
const PIXELS = L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0, 1, 0) });
const listeners = { click: [], rebuilt: [] };

export let map = null;
export let frame = null;
let home = null;

export const onMap = (name, listener) => listeners[name].push(listener);

export const toLatLng = ([x, y]) => L.latLng(y, nearHome(x));

export const toPosition = ({ lat, lng }) => [frame === "earth" ? L.Util.wrapNum(lng, [-180, 180], true) : lng, lat];

/** An event across the antimeridian is shown in one piece, with longitudes beyond 180. */
function nearHome(x) {
  return frame === "earth" && home ? x + 360 * Math.round((home.getCenter().lng - x) / 360) : x;
}

export const shape = (geometry, options) => L.geoJSON(geometry, { interactive: false, coordsToLatLng: toLatLng, ...options });

// Leaflet takes a credit as markup, so it is given text that the browser has escaped.
export const attributionOf = (credit) => credit && el("span", {}, credit).outerHTML;

export function hint(text) {
  byId("map-hint").textContent = text;
}

/** Moves the map only if some of the bounds are out of sight, or they are too small to make out. */
export function reveal(bounds) {
  if (map.getBounds().contains(bounds) && map.getBoundsZoom(bounds) < map.getZoom() + 2) return;
  const legendPx = byId("legend").open ? byId("legend").offsetWidth : 0;
  map.fitBounds(bounds, { paddingTopLeft: [50, 50], paddingBottomRight: [legendPx + 40, 40], maxZoom: 17, animate: false });
}

const showAll = () => home && map.fitBounds(home, { padding: [16, 16], animate: false });

function build() {
  map?.eachLayer((layer) => layer.remove()).remove();
  const scales = frame === "earth" ? { minZoom: 1, maxZoom: 20 } : { crs: PIXELS, minZoom: -8, maxZoom: 4 };
  map = L.map(container, { ...scales, zoomSnap: 0.25, fadeAnimation: false, doubleClickZoom: false }).setView([0, 0], 2);
  map.attributionControl.setPrefix(false);
  const whole = L.control({ position: "topleft" });
  whole.onAdd = () => {
    const button = el("button.whole", { title: "Show everything", "aria-label": "Show everything", onclick: showAll }, "⌂");
    L.DomEvent.disableClickPropagation(button);
    return button;
  };
  whole.addTo(map);
  if (frame === "earth") L.control.scale({ imperial: false }).addTo(map);
  map.on("click", ({ latlng }) => click(latlng));
  showAll();
  for (const listener of listeners.rebuilt) listener();
}

function click(latlng) {
  for (const listener of listeners.click) listener(toPosition(latlng));
}

/** The view moves when the event's extent does, and not when a role or a mark changes. */
export function frameEvent(newFrame, bounds) {
  const earlier = home;
  home = bounds && L.latLngBounds([bounds[1], bounds[0]], [bounds[3], bounds[2]]);
  if (newFrame !== frame) {
    frame = newFrame;
    build();
  } else if (home && !(earlier && home.equals(earlier))) showAll();
  byId("map-empty").hidden = Boolean(home);
}

container.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target === container) click(map.getCenter());
});
new ResizeObserver(() => map?.invalidateSize()).observe(container);
