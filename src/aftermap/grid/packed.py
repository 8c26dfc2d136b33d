"""Many geometries kept as flat arrays, and made into objects, which take far more room, only a few at a time."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Bools, Floats, Geometries, Ints
from aftermap.grid.flat import AS_WKB, levels_by_type, starts_of, unflattened

_AT_ONCE = 25_000


class _Store:
    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.types, self.levels = arrays["types"], levels_by_type(arrays)

    @cached_property
    def places(self) -> Ints:
        """Of each geometry, among those of its type."""
        places = np.zeros(len(self.types), dtype=np.int32)
        for kind in self.levels:
            places[self.types == kind] = np.arange((self.types == kind).sum())
        return places

    def vertex_starts(self, kind: int) -> Ints:
        data, *offsets = self.levels[kind]
        starts = offsets.pop() if offsets else np.arange(len(data) + 1)
        for level in reversed(offsets):
            starts = level[starts]
        return starts

    @cached_property
    def bounds(self) -> Floats:
        bounds = np.full((len(self.types), 4), np.nan)
        for kind, (data, *_) in self.levels.items():
            if kind == AS_WKB:
                bounds[self.types == kind] = shapely.bounds(
                    built(PackedShapes(self, np.flatnonzero(self.types == kind)))
                )
                continue
            starts = self.vertex_starts(kind)[:-1]
            ends = [end.reduceat(axis, starts) for end in (np.fmin, np.fmax) for axis in data.T]
            bounds[self.types == kind] = np.column_stack(ends)
        return bounds


class PackedShapes:
    """Indexed as an array of geometries is, by a slice, a mask or positions. A part shares the arrays of the whole."""

    def __init__(self, store: _Store, rows: Ints) -> None:
        self._store, self._rows = store, rows

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]]) -> "PackedShapes":
        """From what `flattened` gives."""
        return cls(_Store(arrays), np.arange(len(arrays["types"]), dtype=np.int32))

    @classmethod
    def at(cls, points: Floats) -> "PackedShapes":
        return cls.of({"types": np.zeros(len(points), dtype=np.int8), "0_0": points})

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, chosen: slice | Bools | Ints) -> "PackedShapes":
        return PackedShapes(self._store, self._rows[chosen])

    @property
    def types(self) -> NDArray[np.int8]:
        """As shapely numbers them; but `AS_WKB` for collections, empty shapes and those with heights."""
        return self._store.types[self._rows]

    @property
    def bounds(self) -> Floats:
        if (self._store.types == shapely.GeometryType.POINT).all() and len(self):
            return np.tile(self._store.levels[0][0].take(self._rows, axis=0), 2)
        return self._store.bounds.take(self._rows, axis=0)

    def levels(self) -> dict[int, list[NDArray[Any]]]:
        """For each type the vertices of these shapes alone, and where the paths, parts and shapes start."""
        types, found = self.types, {}
        for kind, (data, *offsets) in self._store.levels.items():
            if len(chosen := self._store.places[self._rows[types == kind]]):
                own: list[NDArray[Any]] = []
                for level in reversed(offsets):
                    counts = level[chosen + 1] - level[chosen]
                    own.insert(0, starts := starts_of(counts))
                    chosen = np.repeat(level[chosen] - starts[:-1], counts) + np.arange(starts[-1])
                found[kind] = [data.take(chosen, axis=0), *own]
        return found

    def vertex_counts(self) -> Ints:
        types, counts = self.types, np.zeros(len(self), dtype=np.int64)
        for kind in self._store.levels.keys() - {AS_WKB}:
            counts[types == kind] = np.diff(self._store.vertex_starts(kind))[
                self._store.places[self._rows[types == kind]]
            ]
        counts[types == AS_WKB] = shapely.get_num_coordinates(built(self[types == AS_WKB]))
        return counts


Shapes: TypeAlias = Geometries | PackedShapes


def built(shapes: Shapes) -> Geometries:
    if not isinstance(shapes, PackedShapes):
        return shapes
    arrays = {f"{kind}_{depth}": x for kind, levels in shapes.levels().items() for depth, x in enumerate(levels)}
    return unflattened({"types": shapes.types, **arrays})


def measured(measure: Callable[[Geometries], NDArray[Any]], shapes: Shapes) -> NDArray[Any]:
    """A function of each geometry, such as `shapely.area`."""
    starts = range(0, max(len(shapes), 1), _AT_ONCE)
    return np.concatenate([measure(built(shapes[start : start + _AT_ONCE])) for start in starts])


def bounds_of(shapes: Shapes) -> Floats:
    return shapes.bounds if isinstance(shapes, PackedShapes) else np.asarray(shapely.bounds(shapes))


def types_of(shapes: Shapes) -> Ints:
    if not isinstance(shapes, PackedShapes):
        return np.asarray(shapely.get_type_id(shapes))
    types = shapes.types
    types[types == AS_WKB] = shapely.get_type_id(built(shapes[types == AS_WKB]))
    return types


def vertex_counts(shapes: Shapes) -> Ints:
    return shapes.vertex_counts() if isinstance(shapes, PackedShapes) else shapely.get_num_coordinates(shapes)


def line_vertices(lines: Shapes) -> tuple[Floats, Ints]:
    """The vertices, and which of the geometries each belongs to."""
    if isinstance(lines, PackedShapes) and len(lines) and (lines.types == shapely.GeometryType.LINESTRING).all():
        points, starts = lines.levels()[shapely.GeometryType.LINESTRING]
        return points, np.repeat(np.arange(len(lines)), np.diff(starts))
    points, owners = shapely.get_coordinates(built(lines), return_index=True)
    return points, owners


def lengths_of(shapes: Shapes) -> Floats:
    if not isinstance(shapes, PackedShapes):
        return np.asarray(shapely.length(shapes))
    lengths, plain = np.zeros(len(shapes)), shapes.types == shapely.GeometryType.LINESTRING
    lengths[~plain] = measured(shapely.length, shapes[~plain])
    for rows in np.array_split(np.flatnonzero(plain), len(shapes) // _AT_ONCE + 1):
        points, owners = line_vertices(shapes[rows])
        steps = np.sqrt(np.diff(points[:, 0]) ** 2 + np.diff(points[:, 1]) ** 2) * (owners[1:] == owners[:-1])
        lengths[rows] = np.bincount(owners[1:], steps, len(rows))
    return lengths
