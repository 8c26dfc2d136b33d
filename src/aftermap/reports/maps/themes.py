"""The maps of an assessment, as descriptions for the renderer."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely

from aftermap.core.arrays import Floats, Geometries, no_geometries
from aftermap.grid.frames import EARTH, Frame
from aftermap.grid.packed import Shapes, built, lengths_of
from aftermap.layers.table import Features
from aftermap.reports.display import affected_word, dated, label, sentence_case, shown, unit_sign
from aftermap.reports.maps import palette, symbols
from aftermap.reports.maps.description import Detail, Lines, Map, MapLayer, Markers
from aftermap.reports.maps.symbols import BUILDINGS, GROUND, LIMITS, ROADS, SITES, having
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary

_PLACES = "Places"
PRELIMINARY = "Preliminary, not checked on the ground."


def exposure_map(scene: Scene, summary: Summary) -> Map | None:
    """The hazard and what lies in it. None if the scene holds nothing to draw."""
    if scene.footprint is None and scene.damage is not None:
        return None
    places = symbols.with_state(scene.places, scene.footprint) if scene.buildings is None else None
    layers = (
        *symbols.backdrop(scene),
        *symbols.ground(scene.footprint),
        *symbols.exposed_roads(scene.roads),
        *symbols.by_state(scene.buildings, BUILDINGS, size=1.4, shape="s"),
        *symbols.by_state(places, _PLACES, size=4.0 if places is None or len(places) < 200 else 2.8, shape="o"),
        *symbols.limits(scene),
        *symbols.sites(scene.facilities, symbols.with_state(scene.shelters, scene.footprint)),
        *symbols.names(scene),
    )
    figures = ("affected_area_km2", "people_exposed", "buildings_exposed", "road_km_exposed")
    deep = scene.footprint is not None and scene.footprint.unit == "m" and summary.hazard == "flood"
    sheet = sheet_of(scene, summary, f"{summary.hazard} extent{', depth' * deep} and exposure", figures, layers)
    groups = (GROUND, BUILDINGS, _PLACES, ROADS, SITES, LIMITS)
    return sheet and replace(sheet, groups=groups, detail=_worst_hit(scene, places))


def access_map(scene: Scene, summary: Summary) -> Map | None:
    """Who can still be reached, and what stands in the way. None without any result on access."""
    if scene.access is None and not scene.closed_roads and not scene.unverified_bridges and scene.route is None:
        return None
    group, detail = "", None
    origins: list[MapLayer] = []
    if (access := scene.access) is not None:
        weights, subject = _weights(access)
        group = sentence_case(subject) + (" (larger dot: more)" if np.ptp(weights if len(weights) else [0]) else "")
        origins = list(_origins(access, weights, group))
        cut = having(access, "access", "cut_off")
        detail = Detail(access.shapes[cut], weights[cut], f"{subject} cut off")
    elif scene.closed_roads:
        detail = Detail(closed := scene.closed_roads.shapes, lengths_of(closed), "road closed")
    layers = (
        *symbols.backdrop(scene),
        *symbols.ground(scene.footprint, by_class=False),
        *symbols.road_network(scene.roads),
        *origins,
        *obstacles(scene),
        *symbols.sites(symbols.with_state(scene.destinations, scene.footprint) or scene.facilities, None),
        *symbols.names(scene),
    )
    figures = ("people_cut_off", "places_cut_off", "road_km_closed", "bridges_unverified")
    sheet = sheet_of(scene, summary, "access by road", figures, layers)
    return sheet and replace(sheet, groups=(group, ROADS, GROUND, SITES, LIMITS), detail=detail)


def obstacles(scene: Scene) -> Iterator[MapLayer]:
    """Closed roads, the limits of what was assessed, and over them any route and the bridges in doubt."""
    yield Lines(_shapes(scene.closed_roads), "Closed", ROADS, colour=palette.CLOSED_ROAD, width=1.0)
    yield from symbols.limits(scene)
    yield Lines(_shapes(scene.route), "Route", ROADS, colour=palette.ROUTE, width=2.2, casing="white")
    bridges, doubt = _shapes(scene.unverified_bridges), "Bridge taken as open, unverified"
    yield Markers(bridges, doubt, ROADS, colour="#ffe45c", edge=palette.DARK, shape="D", size=4.6)


def sheet_of(
    scene: Scene, summary: Summary, subject: str, figures: tuple[str, ...], layers: tuple[MapLayer, ...]
) -> Map | None:
    focus, frame = _focus(scene)
    if not len(focus):
        return None
    stated = [
        f"{label(name, summary.hazard)}: {shown(figure.value, figure.unit)} {unit_sign(figure.unit)}".strip()
        for name in figures
        if (figure := summary.figures.get(name)) is not None
    ]
    return Map(
        title=titled(subject, summary),
        subtitle=" · ".join(stated),
        frame=frame,
        focus=focus,
        layers=layers,
        notes=(f"{dated(scene.footprint.date if scene.footprint else summary.observed)}.", PRELIMINARY),
        credits=credits_of(summary),
        stamp="SYNTHETIC" if summary.synthetic else None,
    )


def titled(subject: str, summary: Summary) -> str:
    return sentence_case(f"{subject}: {summary.event}" if summary.event else subject)


def credits_of(summary: Summary) -> tuple[str, ...]:
    """Who is to be credited; for a layer that does not say, its name."""
    named = dict.fromkeys(part for source in summary.sources if source.credit for part in source.credit.split("; "))
    unnamed = dict.fromkeys(source.name for source in summary.sources if not source.credit)
    return (*named, f"no credit stated for {', '.join(unnamed)}") if unnamed else tuple(named)


def _focus(scene: Scene) -> tuple[Geometries, Frame]:
    """The assessed area; or else all that was observed; or else all that there is."""
    if (footprint := scene.footprint) is not None:
        for limit in (footprint.area, footprint.extent):
            if limit is not None:
                return np.array([limit]), footprint.frame
        if len(footprint.pieces):
            return np.concatenate([footprint.pieces, footprint.gaps, built(_shapes(scene.route))]), footprint.frame
    layers = [*scene.results().values()] or [x for x in (scene.zones, scene.places, scene.shelters) if x is not None]
    if scene.imagery is not None and scene.imagery.frame.pixels:
        return np.array([scene.imagery.grid.outline()]), scene.imagery.frame
    shapes = np.concatenate([no_geometries(), *(layer.geometries for layer in layers)])
    return shapes[shapely.is_geometry(shapes) & ~shapely.is_empty(shapes)], layers[0].frame if layers else EARTH


def _worst_hit(scene: Scene, places: Features | None) -> Detail | None:
    for layer, subject in ((scene.buildings, "buildings"), (scene.roads, "road"), (places, "places")):
        if layer is not None and (exposed := having(layer, "state", "affected")).any():
            shapes = layer.shapes[exposed]
            return Detail(shapes, lengths_of(shapes) if layer is scene.roads else None, f"{subject} exposed")
    if (footprint := scene.footprint) is None:
        return None
    _, pieces = footprint.clip(footprint.pieces)
    # A piece that spreads over the map has no one place: only scattered ground gains from a closer look.
    whole = shapely.area(shapely.envelope(shapely.geometrycollections(_focus(scene)[0])))
    if not len(pieces) or shapely.area(shapely.envelope(pieces)).max() > whole / 50:
        return None
    return Detail(pieces, shapely.area(pieces), f"ground {affected_word(footprint.hazard)}")


def _weights(access: Features) -> tuple[Floats, str]:
    for column, subject in (("people", "people"), ("count", "places")):
        if column in access.header:
            return np.nan_to_num(access.column(column).to_numpy(dtype=float, na_value=np.nan)), subject
    return np.ones(len(access)), "places"


def _origins(access: Features, weights: Floats, group: str) -> Iterator[MapLayer]:
    lived_in = weights > 0
    scales = np.clip(np.sqrt(weights / np.percentile(weights[lived_in], 95)), 0.5, 1.3) if lived_in.any() else weights
    size = float(np.clip(130 / np.sqrt(max(lived_in.sum(), 1)), 3.8, 8))
    for state, name, colour, shape in (
        ("connected", "Still connected", palette.ACCESS["connected"], "o"),
        ("never_connected", "Never connected", palette.ACCESS["never_connected"], "X"),
        ("cut_off", "Cut off", palette.ACCESS["cut_off"], "o"),
    ):
        chosen = lived_in & having(access, "access", state)
        yield Markers(access.shapes[chosen], name, group, colour=colour, shape=shape, size=size, scales=scales[chosen])


def _shapes(layer: Features | None) -> Shapes:
    return no_geometries() if layer is None else layer.shapes
