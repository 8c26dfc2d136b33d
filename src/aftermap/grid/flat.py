"""Geometries as flat arrays of numbers and back. It is several times quicker than WKB, and makes no object a row."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Floats, Geometries, Ints, expand

_POINT, _LINE, _POLYGON = 0, 1, 3
_RAGGED_TYPES = (_POINT, _LINE, _POLYGON, 4, 5, 6)
_MISSING, AS_WKB = -1, -2


def starts_of(counts: Ints) -> Ints:
    """Where each of these runs starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def ring_arrays(polygons: Geometries) -> tuple[Floats, Ints, Ints]:
    """Of single, non-empty polygons: the vertices, where each ring starts among them, and where each polygon starts
    among the rings. As `to_ragged_array`, but only polygons with holes are taken apart."""
    holes = shapely.get_num_interior_rings(polygons)
    first_rings = starts_of(holes + 1)
    sizes = np.repeat(shapely.get_num_coordinates(polygons), holes + 1)
    if len(holed := np.flatnonzero(holes)):
        owner, position = expand(holes[holed] + 1)
        sizes[first_rings[holed[owner]] + position] = shapely.get_num_coordinates(shapely.get_rings(polygons[holed]))
    return shapely.get_coordinates(polygons), starts_of(sizes), first_rings


def flattened(geometries: Geometries) -> dict[str, NDArray[Any]]:
    types = shapely.get_type_id(geometries).astype(np.int8)
    unusual = ~np.isin(types, (*_RAGGED_TYPES, _MISSING)) | shapely.is_empty(geometries) | shapely.has_z(geometries)
    multiple = np.flatnonzero((types > _POLYGON) & ~unusual)
    parts, owner = shapely.get_parts(geometries[multiple], return_index=True)
    unusual[multiple[owner[shapely.is_empty(parts)]]] = True
    types[unusual] = AS_WKB
    arrays: dict[str, NDArray[Any]] = {"types": types}
    for kind in _present(types):
        chosen = geometries[types == kind]
        if kind == AS_WKB:
            blobs = shapely.to_wkb(chosen)
            levels = [np.frombuffer(b"".join(blobs), dtype=np.uint8), starts_of(np.array(list(map(len, blobs))))]
        elif kind > _POLYGON:
            levels = [*_levels(parts[types[multiple[owner]] == kind]), starts_of(shapely.get_num_geometries(chosen))]
        else:
            levels = _levels(chosen)
        arrays |= {f"{kind}_{depth}": level for depth, level in enumerate(levels)}
    return arrays


def unflattened(arrays: Mapping[str, NDArray[Any]]) -> Geometries:
    types = arrays["types"]
    geometries = np.full(len(types), None, dtype=object)
    for kind, (data, *offsets) in levels_by_type(arrays).items():
        if kind == AS_WKB:
            built = shapely.from_wkb([blob.tobytes() for blob in np.split(data, offsets[0][1:-1])])
        elif kind == _POINT:
            built = shapely.points(data)
        else:
            built = shapely.from_ragged_array(shapely.GeometryType(kind), data, tuple(offsets))
        geometries[types == kind] = built
    return geometries


def levels_by_type(arrays: Mapping[str, NDArray[Any]]) -> dict[int, list[NDArray[Any]]]:
    """The vertices or bytes of each type, then its levels of offsets from the innermost."""
    return {
        kind: [x for name, x in arrays.items() if name.startswith(f"{kind}_")] for kind in _present(arrays["types"])
    }


def _present(types: NDArray[np.int8]) -> list[int]:
    return [kind for kind in (*_RAGGED_TYPES, AS_WKB) if (types == kind).any()]


def _levels(singles: Geometries) -> list[NDArray[Any]]:
    kind = shapely.get_type_id(singles[0])
    if kind == _POLYGON:
        return list(ring_arrays(singles))
    points = shapely.get_coordinates(singles)
    return [points] if kind == _POINT else [points, starts_of(shapely.get_num_coordinates(singles))]
