"""Finding one place among layers, by its name, code or coordinates."""

import difflib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Geometry
from aftermap.core.errors import InputError
from aftermap.core.text import fold, listing
from aftermap.grid.frames import EARTH, Frame
from aftermap.layers.table import Features
from aftermap.spatial.distance import linked_groups, nearest_of
from aftermap.spatial.metric import ELLIPSOID
from aftermap.spatial.polygons import grouped

# Features of one name are one place if they are this close: a street may be broken by a square or a bridge.
_SAME_LINE_M, _SAME_SITE_M = 300, 50
# A village's point and its boundary, in two layers, are one place if they are this close.
_SAME_IN_LAYERS_M = 300
# A position this far from every layer is of somewhere else.
_ELSEWHERE_M = 100_000
_NUMBER = r"([-+]?\d+(?:\.\d+)?)\s*°?\s*([NSEW])?"
_POSITION = re.compile(rf"[(\[]?\s*{_NUMBER}\s*[,; ]\s*{_NUMBER}\s*[)\]]?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class _Place:
    layer: Features
    name: str
    code: str | None
    # What finds this place and no other of its layer.
    label: str
    shape: Geometry


def axes_of(frame: Frame) -> tuple[str, str]:
    """The names of the columns that hold a position."""
    return ("x", "y") if frame.pixels else ("longitude", "latitude")


def place_at(position: Sequence[float], frame: Frame = EARTH) -> Features:
    x, y = position
    if not frame.pixels and (abs(x) > 180 or abs(y) > 90):
        raise InputError(f"{x:g}, {y:g} is not a position. Give longitude, then latitude, in degrees.")
    return _as_features(f"{x:.8g}, {y:.8g}", None, None, shapely.Point(x, y), frame)


def require_position_near(place: Features, layers: Sequence[Features]) -> None:
    """Refuse a position that is far from the layers and would be among them the other way round."""
    (point,) = place.geometries
    if place.frame.pixels or not layers or abs(point.x) > 90:
        return
    shapes = np.concatenate([layer.geometries[:: max(1, len(layer) // 500)] for layer in layers])
    _, (given, swapped) = nearest_of(np.array([point, shapely.Point(point.y, point.x)]), shapes, EARTH, ELLIPSOID)
    if swapped < _ELSEWHERE_M < given:
        raise InputError(
            f"{place.title} lies {given / 1000:,.0f} km from the layers. Longitude comes first: "
            f"did you mean {point.y:.8g}, {point.x:.8g}?"
        )


def find_in(name: str, layers: Sequence[Features]) -> Features:
    """One row. Raises InputError, with the candidates, if no place or several have the name."""
    name, wanted = name.strip(), _plain(name)
    exact: list[Callable[[str], bool]] = [lambda text: text == name, lambda text: _plain(text) == wanted]
    for matches in exact if wanted else exact[:1]:
        if places := [place for layer in layers for place in _places(layer, matches, codes=True)]:
            return _only(name, places)
    if position := _position(name):
        place = place_at(position, layers[0].frame if layers else EARTH)
        require_position_near(place, layers)
        return place
    places = [place for layer in layers for place in _places(layer, lambda text: f" {wanted} " in f" {_plain(text)} ")]
    if wanted and places:
        found = _only(name, places)
        return found.noting(warnings=[f"Nothing is named exactly '{name}'. It is taken to mean {found.title}."])
    known = {_plain(text): text for layer in layers for text in layer.texts("name") if text}
    near = [f"'{known[each]}'" for each in difflib.get_close_matches(wanted, known, n=4)]
    hint = (
        f"Did you mean {listing(near, joiner='or')}?" if near else f"Names there: {listing(known.values(), limit=8)}."
    )
    raise InputError(f"No place is named '{name}' in {listing(layer.title for layer in layers)}. {hint}")


def _plain(text: str) -> str:
    return " ".join(re.sub(r"[-.,;:'’\"/()_]", " ", fold(text)).split())


def _position(text: str) -> tuple[float, float] | None:
    if not (match := _POSITION.fullmatch(text)):
        return None
    sides = [(match[2] or "").upper(), (match[4] or "").upper()]
    if all(sides) and (sides[0] in "NS") == (sides[1] in "NS"):
        return None
    x, y = (float(n) * (-1 if side in ("S", "W") else 1) for n, side in zip((match[1], match[3]), sides, strict=True))
    return (y, x) if sides[0] in ("N", "S") or sides[1] in ("E", "W") else (x, y)


def _places(layer: Features, matches: Callable[[str], bool], *, codes: bool = False) -> list[_Place]:
    if not {"name", "code"} & set(layer.header):
        return []
    names, own_codes, labels = layer.texts("name"), layer.texts("code"), layer.labels()
    searched = (names, own_codes, labels) if codes else (names,)
    hits = {text for text in set().union(*searched) if text and not text.startswith("#") and matches(text)}
    if not hits:
        return []
    chosen = np.array([not hits.isdisjoint(texts) for texts in zip(*searched, strict=True)], dtype=bool)
    keys = np.array([name or label for name, label in zip(names, labels, strict=True)], dtype=object)
    shapes, places = layer.geometries, []
    namesakes = pd.Series(keys, dtype=object).groupby(keys, sort=False).indices
    for key in dict.fromkeys(keys[chosen]):
        rows = namesakes[key][shapely.is_geometry(shapes[namesakes[key]])]
        if not len(rows):
            raise InputError(f"{layer.title}: '{key}' has no location.")
        lines = (shapely.get_dimensions(shapes[rows]) == 1).all()
        groups = linked_groups(shapes[rows], _SAME_LINE_M if lines else _SAME_SITE_M, layer.frame)
        if not lines and all(own_codes[row] for row in rows):
            # Neighbouring districts of one name are told apart by their codes.
            groups = groups * len(rows) + pd.factorize(np.array([own_codes[row] for row in rows]))[0]
        for members in (rows[each] for each in grouped(groups)):
            if chosen[members].any():
                first = members[chosen[members]][0]
                places.append(_Place(layer, key, own_codes[first], labels[first], shapely.union_all(shapes[members])))
    return places


def _only(name: str, places: list[_Place]) -> Features:
    first, frame = places[0], places[0].layer.frame
    others = places[1:]
    together = not linked_groups(np.array([place.shape for place in places]), _SAME_IN_LAYERS_M, frame).any()
    if not together or any(place.layer is first.layer or fold(place.name) != fold(first.name) for place in others):
        raise InputError(
            f"'{name}' could be {listing(map(_described, places), limit=8, joiner='or')}. "
            "Give one of these names in full, or its coordinates."
        )
    note = f"'{name}' is {first.name} in {first.layer.title}"
    if others:
        note += f", and not its namesake in {listing(dict.fromkeys(place.layer.title for place in others))}"
    return _as_features(first.name, first.code, first.layer.title, first.shape, frame).noting(assumptions=[f"{note}."])


def _described(place: _Place) -> str:
    point = shapely.point_on_surface(place.shape)
    return f"'{place.label}' ({place.layer.title}, at {point.x:.5f}, {point.y:.5f})"


def _as_features(name: str, code: str | None, source: str | None, shape: Geometry, frame: Frame) -> Features:
    point, (x, y) = shapely.point_on_surface(shape), axes_of(frame)
    texts = {key: pd.array([text], dtype="str") for key, text in (("name", name), ("code", code), ("layer", source))}
    rows = pd.DataFrame({**texts, x: [point.x], y: [point.y], "geometry": np.array([shape], dtype=object)})
    return Features(name=name, role="places", rows=rows, frame=frame)
