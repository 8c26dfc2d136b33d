// The interactive map. Users' text reaches the page through textContent alone.
(function () {
  "use strict";
  const data = JSON.parse(document.getElementById("map-data").textContent);
  const [width, height] = data.size;
  const view = L.latLngBounds([0, 0], [height, width]);
  document.getElementById("explore").hidden = false;

  function element(tag, parent, text, className) {
    const made = document.createElement(tag);
    if (text) made.textContent = text;
    if (className) made.className = className;
    if (parent) parent.append(made);
    return made;
  }

  // Rows run down, as on a page.
  const crs = L.extend({}, L.CRS.Simple, {
    transformation: new L.Transformation(1, 0, 1, 0),
    distance: (a, b) => Math.hypot(a.lat - b.lat, a.lng - b.lng) * data.metresPerUnit,
  });
  const map = L.map("map", {
    crs, renderer: L.canvas({ tolerance: L.Browser.mobile ? 8 : 3 }), minZoom: -12, maxZoom: 1, zoomSnap: 0.1,
    attributionControl: false, scrollWheelZoom: false, dragging: !L.Browser.mobile, maxBounds: view.pad(1),
  });
  map.fitBounds(view, { animate: false });
  const wholeZoom = map.getZoom();
  map.setMinZoom(wholeZoom - 1);
  // Until it is touched, the map lets the page scroll past it.
  map.once("click zoomstart", () => { map.scrollWheelZoom.enable(); map.dragging.enable(); });
  if (data.metresPerUnit) L.control.scale({ imperial: false }).addTo(map);
  if (data.north) {
    const north = L.control({ position: "topright" });
    north.onAdd = () => element("div", null, "↑ N", "north");
    north.addTo(map);
  }

  function hatching(colour) {
    const tile = element("canvas");
    tile.width = tile.height = 7;
    const pen = tile.getContext("2d");
    pen.strokeStyle = colour;
    pen.lineWidth = 0.7;
    pen.moveTo(0, 7);
    pen.lineTo(7, 0);
    pen.stroke();
    return pen.createPattern(tile, "repeat");
  }

  function popup(layer, index) {
    const box = element("div");
    element("strong", box, layer.name === "Zone" ? "Zone" : `${layer.group}: ${layer.name}`);
    for (const line of layer.popups ? layer.popups[layer.popupOf[index]] : []) element("div", box, line).dir = "auto";
    return box;
  }

  const dotRadius = () => Math.min(5, 1.4 + 0.7 * Math.max(0, map.getZoom() - wholeZoom));

  function drawn(layer) {
    const style = { ...layer.style };
    if (style.hatch) style.fillColor = hatching(style.fillColor);
    let x = 0, y = 0;
    const paths = layer.shapes.map((shape) => shape.map((steps) => {
      const points = [];
      for (let at = 0; at < steps.length; at += 2) {
        x += steps[at];
        y += steps[at + 1];
        points.push([y, x]);
      }
      return points;
    }));
    if (layer.kind === "outside") {
      const far = view.pad(20);
      const around = [far.getNorthWest(), far.getNorthEast(), far.getSouthEast(), far.getSouthWest()];
      return L.featureGroup([L.polygon([around, ...paths.flat()], { ...style, interactive: false })]);
    }
    const group = L.featureGroup(paths.map((path, index) => {
      const options = { radius: dotRadius(), ...style, index };
      if (layer.kind === "points") return L.circleMarker(path[0][0], options);
      // A small building, or one of the palest grade, would be lost without an edge.
      const edge = layer.group === "Damage" ? "#26313c" : style.fillColor;
      if (layer.kind === "outlined") Object.assign(options, { stroke: true, color: edge, weight: 0.7, fillOpacity: 0.85 });
      return layer.kind === "lines" ? L.polyline(path, options) : L.polygon(path, options);
    }));
    if (layer.kind === "points" && !style.radius) map.on("zoomend", () => group.invoke("setRadius", dotRadius()));
    return group.on("click", (event) => map.openPopup(popup(layer, event.propagatedFrom.options.index), event.latlng));
  }

  const legend = document.getElementById("legend"), groups = new Map(), switches = new Map();

  function addSwitch(heading, name, shown, onChange) {
    if (!groups.has(heading)) {
      groups.set(heading, element("fieldset", legend));
      element("legend", groups.get(heading), heading);
    }
    const label = element("label", groups.get(heading)), box = element("input", label);
    box.type = "checkbox";
    box.checked = shown;
    box.addEventListener("change", onChange);
    const swatch = element("i", label);
    element("span", label, name);
    return { box, swatch };
  }

  function paintSwatch(swatch, { kind, style }) {
    swatch.className = kind;
    const stripes = `repeating-linear-gradient(135deg, ${style.fillColor} 0 1px, #fff 1px 4px)`;
    swatch.style.background = kind === "lines" ? style.color : style.hatch ? stripes : style.fillColor || "none";
    if (kind !== "lines" && style.stroke !== false) {
      swatch.style.border = `${Math.min(style.weight, 3)}px ${style.dashArray ? "dashed" : "solid"} ${style.color}`;
    }
  }

  // A layer is built when first shown, and those above it are raised again.
  function showLayers() {
    let covered = false;
    for (const layer of data.layers) {
      if (!layer.box.checked) {
        if (layer.drawn) layer.drawn.remove();
      } else if (!layer.drawn || !map.hasLayer(layer.drawn)) {
        layer.drawn = (layer.drawn || drawn(layer)).addTo(map);
        covered = true;
      } else if (covered) layer.drawn.bringToFront();
    }
  }

  for (const layer of data.layers) {
    const key = `${layer.group}/${layer.name}`;
    if (!switches.has(key)) {
      switches.set(key, addSwitch(layer.group, layer.name, layer.shown, showLayers));
      paintSwatch(switches.get(key).swatch, layer);
    }
    layer.box = switches.get(key).box;
  }
  if (groups.has("Boundaries")) legend.append(groups.get("Boundaries"));
  showLayers();

  const picture = document.getElementById("map-backdrop");
  if (picture) {
    const backdrop = L.imageOverlay(picture.src, view, { pane: "tilePane" }).addTo(map);
    addSwitch("Background", "Image", true, (event) => backdrop.setOpacity(+event.target.checked)).swatch.remove();
  }

  if (data.names.length) {
    const names = L.layerGroup().addTo(map);
    const { box, swatch } = addSwitch("Background", "Names", true, placeNames);
    swatch.remove();
    // Most important first; one that would cover another is left out.
    function placeNames() {
      names.clearLayers();
      const taken = [];
      for (const [text, x, y] of box.checked ? data.names : []) {
        const at = map.project([y, x]), half = L.point(3.6 * text.length + 6, 10);
        const room = L.bounds(at.subtract(half), at.add(half));
        if (taken.some((other) => other.overlaps(room))) continue;
        taken.push(room);
        const icon = L.divIcon({ html: element("span", null, text), className: "name", iconSize: [0, 0] });
        L.marker([y, x], { icon, interactive: false, keyboard: false }).addTo(names);
      }
    }
    map.on("zoomend", placeNames);
    placeNames();
  }
})();
