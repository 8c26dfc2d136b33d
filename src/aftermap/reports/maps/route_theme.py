"""The map of one route."""

from dataclasses import replace

import numpy as np
import shapely

from aftermap.reports.display import amount
from aftermap.reports.maps import palette, symbols
from aftermap.reports.maps.description import Map, Markers, Names
from aftermap.reports.maps.preview import surroundings
from aftermap.reports.maps.symbols import GROUND, LIMITS, ROADS
from aftermap.reports.maps.themes import obstacles, sheet_of
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary

_ENDS = "Trip"
_DOUBTS = {
    "km_in_water": "In water",
    "km_unobserved": "On ground not observed",
    "unverified_bridges": "Unverified",
}


def route_map(scene: Scene, summary: Summary) -> Map | None:
    """None without a route that has a length."""
    if not (route := scene.route) or not len(points := shapely.get_coordinates(route.geometries)):
        return None
    start, end = shapely.points(points[:1]), shapely.points(points[-1:])
    layers = (
        *symbols.backdrop(scene),
        *symbols.ground(scene.footprint, by_class=False),
        *symbols.road_network(scene.roads),
        *obstacles(scene),
        Markers(start, "Start", _ENDS, colour="white", edge=palette.DARK, size=11, letter="A", symbol=True),
        Markers(end, "Destination", _ENDS, colour=palette.DARK, edge="white", size=11, letter="B", symbol=True),
        *(replace(names, avoid=route.geometries) for names in symbols.names(replace(scene, zones=None))),
        Names(geometries=end, texts=route.texts("name")[-1:], avoid=route.geometries),
    )
    destination = route.texts("name")[-1]
    earlier = (reason := summary.figures.get("reason")) is not None and "route before" in reason.value
    subject = "route" + f" to {destination}" * bool(destination) + " BEFORE the event" * earlier
    if (sheet := sheet_of(scene, summary, subject, (), layers)) is None:
        return None
    totals = {unit: route.rows[name].sum() for name, unit in (("km", "km"), ("minutes", "min")) if name in route.rows}
    stated = [amount(float(total), unit) for unit, total in totals.items() if np.isfinite(total)]
    stated += [
        f"{words}: {amount(figure.value, figure.unit)}"
        for name, words in _DOUBTS.items()
        if (figure := summary.figures.get(name)) is not None and figure.value
    ]
    stated += ["It may be closed now"] * earlier
    return replace(
        sheet,
        subtitle=" · ".join(stated),
        focus=surroundings(route.geometries, route.frame),
        groups=(_ENDS, ROADS, GROUND, LIMITS),
        notes=("A road shown as open has not been driven: check before setting out.", *sheet.notes),
    )
