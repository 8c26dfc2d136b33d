"""How each part of a scene is drawn, for themes to combine."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Bools, Geometries, no_geometries
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import HEALTH_KINDS
from aftermap.reports.display import affected_word, sentence_case
from aftermap.reports.maps import palette
from aftermap.reports.maps.description import Backdrop, Fill, Lines, MapLayer, Markers, Names
from aftermap.reports.maps.palette import DARK, EXPOSED, UNKNOWN, blend
from aftermap.reports.scene import Scene
from aftermap.spatial.footprint import UNOBSERVED, Footprint

GROUND, ROADS, BUILDINGS, SITES, LIMITS = "Ground", "Roads", "Buildings", "Facilities", "Boundaries"
_MAIN_ROADS = ("motorway", "trunk", "primary", "secondary", "tertiary")
_MINOR_ROADS = ("track", "service")
_STATES = ("affected", "unaffected", "unobserved")
_PLACE_RANKS = ("city", "town", "suburb", "village")
# Least important first, so that the most important lie on top.
_FACILITIES = (
    ("Police", ("police",), "P"),
    ("Fire station", ("fire_station",), "F"),
    ("School", ("school",), "S"),
    ("Clinic or doctor", tuple(kind for kind in HEALTH_KINDS if kind != "hospital"), "+"),
    ("Hospital", ("hospital",), "H"),
)


def having(layer: Features, column: str, *values: object) -> Bools:
    """Which rows hold one of the values; none, if the column is absent."""
    return layer.column(column).isin(values).to_numpy() if column in layer.header else np.zeros(len(layer), dtype=bool)


def backdrop(scene: Scene) -> Iterator[MapLayer]:
    if scene.imagery is not None:
        yield Backdrop(scene.imagery, "image")
    elif scene.dem is not None:
        yield Backdrop(scene.dem, "hillshade")


def ground(footprint: Footprint | None, *, by_class: bool = True) -> Iterator[MapLayer]:
    if footprint is None:
        return
    water = footprint.hazard == "flood"
    ramp, word = palette.WATER_RAMP if water else palette.OTHER_RAMP, sentence_case(affected_word(footprint.hazard))
    if by_class and len(footprint.legend) > 1:
        for index, (name, colour) in enumerate(zip(footprint.legend, _shades(ramp, footprint), strict=True)):
            label = f"{word}, {name}" if footprint.unit else sentence_case(name)
            yield Fill(footprint.pieces[footprint.classes == index], label, GROUND, colour=colour)
    else:
        yield Fill(footprint.pieces, word, GROUND, colour=ramp[2] if by_class else blend(ramp, 0.15))
    permanent = palette.PERMANENT_WATER if by_class else "#6d9cc2"
    yield Fill(footprint.permanent, "Permanent water" if water else "Already so before", GROUND, colour=permanent)
    rest = "Shaken less, or not at all" if footprint.hazard == "earthquake" else f"Not {word.lower()}"
    yield Fill(no_geometries(), rest, GROUND, outside=no_geometries())
    yield not_observed(footprint)


def not_observed(footprint: Footprint, label: str = "Not observed", *, veiled: bool = True) -> Fill:
    beyond = None if footprint.extent is None else np.array([footprint.extent])
    colour = palette.VEIL if veiled else None
    return Fill(footprint.gaps, label, GROUND, colour=colour, opacity=0.35, hatch=palette.HATCH, outside=beyond)


def _shades(ramp: tuple[str, ...], footprint: Footprint) -> list[str]:
    """A class whose severity is unknown stands outside the ramp."""
    # Classes above the worst that occurs would only crowd the others together.
    worst = int(footprint.classes.max(initial=0)) if footprint.hazard != "flood" else len(footprint.legend)
    ranked = [name for name in footprint.legend[: worst + 1] if not name.endswith("unknown")]
    # Few classes keep to the middle, where each is clearly seen.
    steps = np.linspace(0 if len(ranked) > 2 else 0.45, 1, len(ranked))
    shades = {name: blend(ramp, step) for name, step in zip(ranked, steps, strict=True)}
    return [shades.get(name, "#b5b3dc") for name in footprint.legend]


def road_network(roads: Features | None, chosen: Bools | None = None, label: str = "Road") -> Iterator[MapLayer]:
    if roads is None:
        return
    lines, chosen = roads.shapes, np.ones(len(roads), dtype=bool) if chosen is None else chosen
    main, minor = having(roads, "road_class", *_MAIN_ROADS), having(roads, "road_class", *_MINOR_ROADS)
    yield Lines(lines[chosen & minor], label, ROADS, colour="#bdb9b1", width=0.35)
    yield Lines(lines[chosen & ~main & ~minor], label, ROADS, colour="#8f8d89", width=0.45)
    yield Lines(lines[chosen & main], label, ROADS, colour="#686a6d", width=0.9)


def exposed_roads(roads: Features | None) -> Iterator[MapLayer]:
    if roads is None:
        return
    if "state" not in roads.header:
        yield from road_network(roads)
        return
    wet, unseen = having(roads, "state", "affected"), having(roads, "state", "unobserved")
    lines, main = roads.shapes, having(roads, "road_class", *_MAIN_ROADS)
    yield from road_network(roads, ~wet & ~unseen, "Not exposed")
    yield Lines(lines[unseen], "Not observed", ROADS, colour=UNKNOWN, width=0.45)
    yield Lines(lines[wet & ~main], "Exposed", ROADS, colour=palette.EXPOSED_ROAD, width=0.7)
    yield Lines(lines[wet & main], "Exposed", ROADS, colour=palette.EXPOSED_ROAD, width=1.2, casing="#7a4300")


def by_state(layer: Features | None, group: str, *, size: float, shape: str) -> Iterator[MapLayer]:
    if layer is None:
        return
    wet, unseen = having(layer, "state", "affected"), having(layer, "state", "unobserved")
    shapes = layer.shapes
    for chosen, label, colour in (
        (~wet & ~unseen, "Not exposed", palette.NOT_EXPOSED),
        (unseen, "Not observed", UNKNOWN),
        (wet, "Exposed", EXPOSED),
    ):
        yield Markers(shapes[chosen], label, group, colour=colour, shape=shape, size=size, true_shapes=True)


def with_state(layer: Features | None, footprint: Footprint | None) -> Features | None:
    """The part of a loaded layer that lies in the area, with the `state` that a result would have."""
    if layer is None or footprint is None or ("state" in layer.rows and having(layer, "state", *_STATES).all()):
        return layer
    inside = footprint.in_area(layer.geometries)
    codes = footprint.classify(layer.geometries[inside])
    states = np.where(codes >= 0, "affected", np.where(codes == UNOBSERVED, "unobserved", "unaffected"))
    return replace(layer, rows=layer.rows[inside].reset_index(drop=True).assign(state=states))


def sites(facilities: Features | None, shelters: Features | None) -> Iterator[MapLayer]:
    """A symbol for each kind, on a disc where the site is exposed or was not observed."""
    layers = [layer for layer in (facilities, shelters) if layer is not None]
    size = 7.0 if sum(map(len, layers)) <= 60 else 5.0
    for state, label, colour in (("unobserved", "Not observed", UNKNOWN), ("affected", "Exposed", EXPOSED)):
        shapes = [layer.geometries[having(layer, "state", state)] for layer in layers]
        ringed = np.concatenate([no_geometries(), *shapes])
        yield Markers(ringed, label, SITES, colour=colour, edge="white", size=size * 1.65, symbol=True)
    if facilities is not None:
        shapes_of, known = facilities.geometries, [kind for _, kinds, _ in _FACILITIES for kind in kinds]
        others = shapes_of[~having(facilities, "kind", *known)]
        yield Markers(others, "Other facility", SITES, colour="white", edge=DARK, size=size * 0.65, symbol=True)
        for label, kinds, letter in _FACILITIES:
            chosen = shapes_of[having(facilities, "kind", *kinds)]
            yield Markers(chosen, label, SITES, colour="white", edge=DARK, size=size, letter=letter, symbol=True)
    if shelters is not None:
        yield Markers(
            shelters.geometries, "Shelter", SITES, colour="#5fe0b0", edge=DARK, shape="^", size=size, symbol=True
        )


def limits(scene: Scene) -> Iterator[MapLayer]:
    """Zone borders, and a veil over whatever the figures leave out."""
    if scene.zones is not None:
        yield Lines(scene.zones.geometries, "Zone", LIMITS, colour="#6b5a7b", width=0.7, dashes=(5, 2, 1, 2))
    if scene.footprint is not None and scene.footprint.area is not None:
        area = np.array([scene.footprint.area])
        yield Fill(no_geometries(), "Not assessed", LIMITS, colour="#e4e6e9", opacity=0.8, outside=area)
        yield Lines(area, "Assessed area", LIMITS, colour=DARK, width=0.9)


def names(scene: Scene) -> Iterator[Names]:
    hit = no_geometries() if scene.footprint is None else scene.footprint.pieces
    if (places := scene.places) is not None:
        texts = np.array(places.texts("name"), dtype=object)
        ranks = [_PLACE_RANKS.index(kind) if kind in _PLACE_RANKS else 9 for kind in places.texts("kind")]
        people = np.nan_to_num(places.rows["people"].to_numpy(dtype=float)) if "people" in places.rows else 0
        shapes = shapely.point_on_surface(places.geometries)
        outside = ~scene.footprint.in_area(shapes) if scene.footprint else np.zeros(len(places), dtype=bool)
        order = np.lexsort((-(np.zeros(len(places)) + people), np.array(ranks), outside))
        order = order[pd.notna(texts[order])]
        yield Names(geometries=shapes[order], texts=texts[order].tolist(), avoid=hit)
    if (zones := scene.zones) is not None:
        shapes = zones.geometries
        if scene.footprint is not None and scene.footprint.area is not None:
            shapes = _within(shapes, scene.footprint.area)
        yield Names(
            geometries=shapes,
            texts=zones.texts("name"),
            colour="#5d4b70",
            size=7.5,
            italic=True,
            ranked=False,
            avoid=hit,
        )


def _within(polygons: Geometries, area: shapely.Geometry) -> Geometries:
    cut = shapely.intersection(polygons, area)
    cut[shapely.area(cut) == 0] = None
    return cut
