"""RenderMap: the flood, the roads and the nine routes over the colour chip, beside a legend."""

import math
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from aftermap.benchmarks.geodisaster.calls import Call, Result, handles
from aftermap.benchmarks.geodisaster.families.pictures import Colour, chosen_layers, publish, tint
from aftermap.benchmarks.geodisaster.families.routing.audit import candidates
from aftermap.benchmarks.geodisaster.families.routing.canvas import Chip
from aftermap.benchmarks.geodisaster.families.routing.package import (
    ROADS,
    ROUTE_IDS,
    Line,
    Vertices,
    document,
    lines_of,
    path_of,
)
from aftermap.benchmarks.geodisaster.families.routing.planning import winners_in
from aftermap.benchmarks.geodisaster.handles import Refusal

_LAYERS = ("rgb", "roads", "flood", "blocked_roads", "origin", "shelter", "routes", "labels")
_FLOOD, _PANEL_WIDTH, _PANEL_HEIGHT = (0, 190, 255), 400, 340
# By the prefix of its counts in the receipt: layer, name, colour, width.
_ROAD_STYLES = {
    "": ("roads", "Road", (235, 235, 235), 1),
    "risky_": ("roads", "Road at risk", (255, 165, 0), 2),
    "blocked_": ("blocked_roads", "Blocked road", (220, 25, 25), 3),
}
_ROUTE_COLOURS = {"F": (255, 215, 0), "S": (30, 220, 90), "B": (220, 60, 220)}
_Pen = ImageDraw.ImageDraw


@handles("RenderMap", "routing")
def render_map(call: Call) -> Result:
    layers, best = chosen_layers(call, _LAYERS, omitted=True), winners_in(call)
    if best is None:
        raise Refusal(
            "`work` must be a PlanRoutes or CompareRoutes result with all three routes.", "missing_dependency"
        )
    if layers["labels"] and not layers["routes"]:
        raise Refusal("the layer `labels` needs `routes`.")
    chip, lines = Chip(call.files.open(path_of(call, "rgb.tif"))), candidates(call)
    routes = dict(zip(lines, chip.place([line.vertices for line in lines.values()]), strict=True))
    with document(call, "metadata.json") as metadata:
        origin = chip.place([[[float(metadata["start_point"][axis]) for axis in ("lon", "lat")]]])[0][0]
    with document(call, "flood_extent.geojson") as extent:
        flood = chip.touched([each["geometry"] for each in extent["features"]] if layers["flood"] else [])
    marks = {"origin": origin, "shelter": routes[best["fastest"]["route_id"]][-1]}
    marks = {name: point for name, point in marks.items() if layers[name]}
    drawn = routes if layers["routes"] else {}
    for name, line in (drawn | {name: [point] for name, point in marks.items()}).items():
        if not chip.meets(line):
            raise Refusal(f"{name} lies outside the image.")

    base = chip.pixels if layers["rgb"] else np.zeros_like(chip.pixels)
    pixels = base.copy()
    tint(pixels, flood, _FLOOD, 0.52)
    picture = Image.fromarray(pixels)
    pen = ImageDraw.Draw(picture)
    roads = _draw_roads(pen, chip, lines_of(call, ROADS), layers)
    for name in filter(drawn.get, reversed(ROUTE_IDS)):
        # As published, the first of each group is the wide one, whichever won.
        pen.line(np.ravel(drawn[name]).tolist(), _ROUTE_COLOURS[name[0]], 5 if name[1] == "1" else 2, joint="curve")
    if layers["labels"]:
        _draw_labels(pen, chip, drawn)
    for name, point in marks.items():
        _draw_mark(pen, name, *point)
    changed = int((np.asarray(picture) != base).any(axis=2).sum())
    if not changed:
        raise Refusal("the requested layers change no pixel of the image.")

    page = Image.new("RGB", (chip.width + _PANEL_WIDTH, max(chip.height, _PANEL_HEIGHT)), (28, 30, 36))
    page.paste(picture)
    _draw_legend(ImageDraw.Draw(page), chip.width + 16, metadata, best, layers)
    receipt = {
        "contract": "declared_routing_layers_live_render_v1",
        "prepared_overlay_used": False,
        "current_route_handle": call.work.handle,
        "selected_route_ids": {group: route["route_id"] for group, route in best.items()},
        "requested_layers": layers,
        "rgb_rendered": layers["rgb"],
        "flood_source_features": len(extent["features"]),
        "flood_pixels_in_chip": int(flood.sum()),
        "roads": roads,
        "route_ids_expected": list(ROUTE_IDS),
        "route_ids_rendered": sorted(drawn),
        "route_labels_rendered": sorted(drawn) if layers["labels"] else [],
        "origin_rendered": layers["origin"],
        "shelter_rendered": layers["shelter"],
        "changed_chip_pixels": changed,
        "image_width": page.width,
        "image_height": page.height,
    }
    return publish(call, page, receipt, "routing_live_overlay.png", "routing_live_overlay.render.json")


def _draw_roads(pen: _Pen, chip: Chip, roads: list[Line], layers: Mapping[str, bool]) -> dict[str, int]:
    kinds: dict[str, list[Vertices]] = {kind: [] for kind in _ROAD_STYLES}
    for road, line in zip(roads, chip.place([road.vertices for road in roads]), strict=True):
        kinds["blocked_" if road.blocked else "risky_" if road.number("flood_risk") > 0 else ""].append(line)
    counts: dict[str, int] = {}
    for kind, (layer, _, colour, width) in _ROAD_STYLES.items():
        visible = list(filter(chip.meets, kinds[kind])) if layers[layer] else []
        for line in visible:
            pen.line([value for point in line for value in point], colour, width)
        counts |= {f"{kind}source": len(kinds[kind] if kind else roads), f"{kind}rendered": len(visible)}
    return counts


def _draw_labels(pen: _Pen, chip: Chip, routes: Mapping[str, Vertices]) -> None:
    font, taken = _font(11), list[tuple[float, float]]()
    for name in ROUTE_IDS:
        x, y = routes[name][math.floor((0.22 + 0.2 * int(name[1])) * (len(routes[name]) - 1))]
        x, y = min(max(x, 11), chip.width - 11), min(max(y, 8), chip.height - 8)
        # Routes often share their streets, and one label would hide another.
        step = 16 if y < chip.height / 2 else -16
        while any(abs(x - other_x) < 22 and abs(y - other_y) < 15 for other_x, other_y in taken):
            y += step
        taken.append((x, y))
        pen.rectangle((x - 10, y - 7, x + 10, y + 7), "black")
        pen.text((x, y), name, "white", font, anchor="mm")


def _draw_mark(pen: _Pen, name: str, x: float, y: float) -> None:
    if name == "origin":
        pen.ellipse((x - 7, y - 7, x + 7, y + 7), (30, 90, 255), "white")
    else:
        pen.polygon([(x, y - 7), (x + 7, y), (x, y + 7), (x - 7, y)], "white", "black")


def _draw_legend(
    pen: _Pen, left: int, metadata: Mapping[str, Any], best: Mapping[str, Any], layers: Mapping[str, bool]
) -> None:
    font = _font(12)
    title = " ".join(str(metadata.get(key) or "") for key in ("activation_code", "event_name")).strip()
    pen.text((left, 14), _fitted(title or "Packaged routes", 38), "white", _font(16))
    keys: list[tuple[str, str, Colour, int]] = [("flood", "Flood", _FLOOD, 12), *_ROAD_STYLES.values()]
    for group, route in best.items():
        text = "Best {0}, {route_id}: {distance_m:.0f} m, {eta_min:.1f} min, risk {risk_score:.2f}"
        keys.append(("routes", text.format(group, **route), _ROUTE_COLOURS[group[0].upper()], 5))
    shelter = f"Shelter: {best['fastest']['selected_shelter_name']}"
    keys += [("origin", "Origin", _FLOOD, 0), ("shelter", shelter, _FLOOD, 0)]
    for row, (layer, text, colour, width) in enumerate(key for key in keys if layers[key[0]]):
        y = 60 + 26 * row
        if width:
            pen.line((left, y, left + 28, y), colour, width)
        else:
            _draw_mark(pen, layer, left + 14, y)
        pen.text((left + 40, y), _fitted(text, 52), "white", font, anchor="lm")
    if layers["routes"]:
        pen.text((left, 300), "Wide lines are F1, S1 and B1, which need not be the best.", "silver", font)


def _fitted(text: str, letters: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= letters else text[: letters - 3] + "..."


def _font(size: int) -> ImageFont.FreeTypeFont:
    # Pillow's own font has no accented letters.
    return ImageFont.truetype(str(files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf"), size)
