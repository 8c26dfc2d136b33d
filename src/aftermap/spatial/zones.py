"""Zones made disjoint, so that ground counts once, with the two rows that hold the remainder."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Geometries, Geometry, Ints
from aftermap.core.text import listing
from aftermap.layers.table import Features
from aftermap.spatial.polygons import grouped, highest_touching, polygon_parts

OUTSIDE, UNLOCATED = "outside any zone", "without a location"
# Overlaps below this share of a zone are digitising noise: they are resolved, but not worth a warning.
_NOTABLE_OVERLAP = 1e-3


@dataclass(frozen=True, eq=False)
class Zones:
    """Zone `i` is `shapes[i]`. Two more indices follow the last: `outside` and `unlocated`."""

    labels: tuple[str, ...]
    names: tuple[str, ...]
    codes: tuple[str | None, ...]
    shapes: Geometries
    assumptions: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.shapes)

    @property
    def outside(self) -> int:
        return len(self)

    @property
    def unlocated(self) -> int:
        return len(self) + 1

    @cached_property
    def polygons(self) -> Geometries:
        return polygon_parts(self.shapes)[1]

    def locate(self, points: Geometries) -> Ints:
        """The zone of each point; on a shared border, the earlier one."""
        zone = -highest_touching(points, self.shapes, -np.arange(len(self)), otherwise=-self.outside)
        return np.where(shapely.is_missing(points), self.unlocated, zone)

    def column(self, indices: Ints) -> pd.Categorical:
        return pd.Categorical.from_codes(indices, [*self.labels, OUTSIDE, UNLOCATED])


# Every step of an assessment asks for the same zones.
_last_made: WeakKeyDictionary[Features, tuple[Geometry | None, Zones]] = WeakKeyDictionary()


def zones_of(layer: Features, *, area: Geometry | None = None) -> Zones:
    """Where zones overlap, the smaller keeps the ground. Zones that hold none of `area` are left out."""
    if (made := _last_made.get(layer)) is None or made[0] is not area:
        _last_made[layer] = made = area, _made(layer, area)
    return made[1]


def _made(layer: Features, area: Geometry | None) -> Zones:
    owner, parts = polygon_parts(layer.geometries)
    whole = np.full(len(layer), None, dtype=object)
    if len(parts):
        shapely.multipolygons(parts, indices=owner, out=whole)
    labels = np.array([f"{x} (zone)" if x in (OUTSIDE, UNLOCATED) else x for x in layer.labels()], dtype=object)
    kept = shapely.is_geometry(whole)
    notes = []
    if area is not None:
        shapely.prepare(area)
        reached = np.flatnonzero(shapely.intersects(area, whole))
        kept[:] = False
        # A zone that only shares a border with the area overlaps it by rounding.
        kept[reached] = shapely.area(shapely.intersection(whole[reached], area)) > 1e-6 * np.minimum(
            shapely.area(whole[reached]), area.area
        )
    if not kept.all():
        cause = "have no outline" if area is None else "lie outside the assessed area"
        notes.append(f"{layer.title}: zones that {cause} are left out: {listing(labels[~kept], limit=6)}.")
    shapes, labels = _disjoint(whole[kept]), labels[kept]
    if (overlapped := shapely.area(shapes) < shapely.area(whole[kept]) * (1 - _NOTABLE_OVERLAP)).any():
        notes.append(
            f"{layer.title}: zones overlap. Shared ground counts once, in the smaller zone, so figures leave it out "
            f"of {listing(labels[overlapped], limit=6)}."
        )
    names, codes = (np.array(layer.texts(column), dtype=object)[kept] for column in ("name", "code"))
    names = tuple(name or label for name, label in zip(names, labels, strict=True))
    return Zones(tuple(labels), names, tuple(codes), shapes, tuple(notes))


def _disjoint(shapes: Geometries) -> Geometries:
    # Rounded, so that equal zones keep the order of the file whatever CRS they came in.
    size = np.array([float(f"{area:.4g}") for area in shapely.area(shapes)])
    precedence = np.argsort(np.argsort(size, kind="stable"))
    loser, winner = shapely.STRtree(shapes).query(shapes)
    contested = precedence[winner] < precedence[loser]
    contested[contested] = shapely.relate_pattern(shapes[loser[contested]], shapes[winner[contested]], "T********")
    loser, winner, disjoint = loser[contested], winner[contested], shapes.copy()
    for pairs in grouped(loser):
        index = loser[pairs[0]]
        disjoint[index] = shapely.difference(shapes[index], shapely.union_all(shapes[winner[pairs]]))
    return disjoint
