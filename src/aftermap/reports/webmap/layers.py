"""Which layers the interactive map has, and how each looks. Bottom first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from aftermap.core.arrays import Bools
from aftermap.grid.packed import Shapes, built
from aftermap.layers.table import Features
from aftermap.reports.display import affected_word, sentence_case
from aftermap.reports.ground import unobserved_ground
from aftermap.reports.maps import palette, symbols
from aftermap.reports.maps.description import Fill
from aftermap.reports.maps.palette import DARK, EXPOSED, UNKNOWN
from aftermap.reports.maps.symbols import BUILDINGS, GROUND, LIMITS, ROADS, having
from aftermap.reports.scene import Scene

ACCESS, SITES = "Access", "Sites"


@dataclass(frozen=True, eq=False)
class WebLayer:
    name: str
    group: str
    # `outside` fills all but its polygons. `sites` are always points; `small` things are, once too many to outline.
    kind: Literal["areas", "outside", "lines", "small", "sites"]
    geometries: Shapes
    # Leaflet's path options, with `hatch` for diagonal lines.
    style: dict[str, Any]
    # What popups tell: the layer, and the row of each geometry.
    source: Features | None = None
    rows: np.ndarray | None = None
    shown: bool = True


def web_layers(scene: Scene, hazard: str) -> list[WebLayer]:
    layers = (
        *_zones(scene),
        *_ground(scene, hazard),
        *_roads(scene),
        *_buildings(scene),
        *_access(scene),
        *_sites(scene),
    )
    return [layer for layer in layers if len(layer.geometries)]


def _part(
    source: Features | None, chosen: Bools | None, name: str, group: str, kind: Any, *, shown: bool = True, **style: Any
) -> Iterator[WebLayer]:
    if source is not None:
        rows = np.arange(len(source)) if chosen is None else np.flatnonzero(chosen)
        yield WebLayer(name, group, kind, source.shapes[rows], style, source, rows, shown)


def _filled(colour: str | None, opacity: float = 1.0, **more: Any) -> dict[str, Any]:
    return {"fillColor": colour, "fillOpacity": opacity, "stroke": False, **more}


def _zones(scene: Scene) -> Iterator[WebLayer]:
    yield from _part(
        scene.zones, None, "Zone", LIMITS, "areas", color="#6b5a7b", weight=1.2, dashArray="6 3", fillOpacity=0
    )


def _ground(scene: Scene, hazard: str) -> Iterator[WebLayer]:
    if (footprint := scene.footprint) is None:
        return
    for fill in symbols.ground(footprint):
        if isinstance(fill, Fill) and fill.label and fill.colour and not fill.hatch:
            yield WebLayer(
                fill.label, GROUND, "areas", footprint.clip(built(fill.geometries))[1], _filled(fill.colour, 0.8)
            )
    for name, ground in scene.change.items():
        title = f"Newly {affected_word(hazard)}" if name == "new" else sentence_case(name)
        yield WebLayer(
            title, "Change", "areas", ground.pieces, _filled(palette.CHANGE.get(name, UNKNOWN), 0.9), shown=False
        )
    hatched = _filled(palette.HATCH, hatch=True)
    yield WebLayer("Not observed", GROUND, "areas", unobserved_ground(footprint), hatched)
    if footprint.area is not None:
        veil = _filled("#d5d9de", 0.7, stroke=True, color=DARK, weight=1.3)
        yield WebLayer("Not assessed", LIMITS, "outside", np.array([footprint.area]), veil)
    elif footprint.extent is not None:
        yield WebLayer("Not observed", GROUND, "outside", np.array([footprint.extent]), hatched)


def _roads(scene: Scene) -> Iterator[WebLayer]:
    if (roads := scene.roads) is not None:
        wet, unseen = having(roads, "state", "affected"), having(roads, "state", "unobserved")
        yield from _part(roads, ~wet & ~unseen, "Not exposed", ROADS, "lines", color="#a9a6a0", weight=0.7)
        yield from _part(roads, unseen, "Not observed", ROADS, "lines", color=UNKNOWN, weight=0.7)
        yield from _part(roads, wet, "Exposed", ROADS, "lines", color=palette.EXPOSED_ROAD, weight=1.6)


def _buildings(scene: Scene) -> Iterator[WebLayer]:
    graded = scene.damage if scene.damage is not None and "grade" in scene.damage.header else None
    if (buildings := scene.buildings) is not None:
        wet, unseen = having(buildings, "state", "affected"), having(buildings, "state", "unobserved")
        for chosen, name, colour in (
            (~wet & ~unseen, "Not exposed", palette.NOT_EXPOSED),
            (unseen, "Not observed", UNKNOWN),
            (wet, "Exposed", EXPOSED),
        ):
            yield from _part(buildings, chosen, name, BUILDINGS, "small", shown=graded is None, **_filled(colour))
    if graded is not None:
        grades = [str(grade) for grade in graded.column("grade").cat.categories][-len(palette.GRADES) :]
        yield from _part(
            graded, ~having(graded, "grade", *grades), "Not graded", "Damage", "small", **_filled(palette.UNGRADED)
        )
        for grade, colour in zip(grades, palette.GRADES, strict=False):
            name = sentence_case(grade.replace("-", " "))
            yield from _part(graded, having(graded, "grade", grade), name, "Damage", "small", **_filled(colour))


def _access(scene: Scene) -> Iterator[WebLayer]:
    yield from _part(
        scene.closed_roads, None, "Closed road", ACCESS, "lines", shown=False, color=palette.CLOSED_ROAD, weight=2
    )
    if (origins := scene.access) is not None:
        people = "people" in origins.header
        name, style = (
            f"{'People' if people else 'Places'} cut off",
            _filled(palette.ACCESS["cut_off"], 0.75, radius=3 if people else 5),
        )
        yield from _part(origins, having(origins, "access", "cut_off"), name, ACCESS, "sites", shown=False, **style)
    yield from _part(scene.route, None, "Route", ACCESS, "lines", color=palette.ROUTE, weight=4)
    ringed = _filled("#ffd60a", stroke=True, color=DARK, weight=1.5, radius=4.5)
    yield from _part(scene.unverified_bridges, None, "Unverified bridge", ACCESS, "sites", **ringed)


def _sites(scene: Scene) -> Iterator[WebLayer]:
    shelters = symbols.with_state(scene.shelters, scene.footprint)
    for layer, name, colour in ((scene.facilities, "Facility", "#ffffff"), (shelters, "Shelter", "#5fe0b0")):
        if layer is not None:
            wet, style = having(layer, "state", "affected"), _filled(colour, stroke=True, radius=5)
            yield from _part(layer, ~wet, name, SITES, "sites", color=DARK, weight=1.3, **style)
            yield from _part(layer, wet, f"{name}, exposed", SITES, "sites", color=EXPOSED, weight=3.5, **style)
