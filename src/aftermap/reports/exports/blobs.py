"""Geometries as a GeoPackage stores them: a short header, then well-known binary."""

import struct
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Geometries, Ints
from aftermap.grid.flat import AS_WKB
from aftermap.grid.packed import PackedShapes, Shapes, built

# By shapely's type: the code in well-known binary of its parts. That of a multiple is 3 more.
_CODES = {0: 1, 1: 2, 3: 3, 4: 1, 5: 2, 6: 3}
_POINT, _POLYGON, _FIRST_MULTIPLE = 1, 3, 4


class Blobs:
    """Encoded a slice at a time. `multi` promotes singles."""

    def __init__(self, shapes: Shapes, system: int, multi: bool) -> None:
        self._shapes, header = shapes, b"GP\x00\x01" + struct.pack("<i", system)
        # By shapely's type: what goes before its well-known binary.
        self._prefixes = np.array([header] * 8, dtype=object)
        if multi:
            self._prefixes[[0, 1, 3]] = [header + struct.pack("<BII", 1, kind, 1) for kind in (4, 5, 6)]

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        if not isinstance(shapes := self._shapes[rows], PackedShapes):
            return self._of_objects(shapes)
        blobs, types = np.full(len(shapes), None, dtype=object), shapes.types
        for kind, levels in shapes.levels().items():
            chosen = types == kind
            blobs[chosen] = self._of_objects(built(shapes[chosen])) if kind == AS_WKB else self._of_levels(kind, levels)
        return blobs

    def _of_objects(self, geometries: Geometries) -> NDArray[Any]:
        kinds = shapely.get_type_id(geometries)
        blobs = shapely.to_wkb(geometries, byte_order=1, output_dimension=2)
        return np.asarray(np.add(self._prefixes[kinds], blobs, out=blobs, where=kinds >= 0))

    def _of_levels(self, kind: int, levels: list[NDArray[Any]]) -> NDArray[Any]:
        """From the vertices outwards, each level puts its type and its count before each of its members."""
        (points, *offsets), code = levels, _CODES[kind]
        tags = [b""] * (code == _POLYGON) + [struct.pack("<BI", 1, code)]
        tags += [struct.pack("<BI", 1, code + 3)] * (kind >= _FIRST_MULTIPLE)
        tags[-1] = self._prefixes[kind] + tags[-1]
        data = points.astype("<f8").view(np.uint8).ravel()
        starts: Ints = 16 * np.arange(len(points) + 1)
        if code == _POINT:
            heads = _repeated(tags.pop(0), len(points))
            data = np.hstack([heads, data.reshape(-1, 16)]).ravel()
            starts = (16 + heads.shape[1]) * np.arange(len(points) + 1)
        for tag, level in zip(tags, offsets, strict=True):
            counts = np.diff(level).astype("<u4").view(np.uint8).reshape(-1, 4)
            data, starts = _headed(data, starts[level], np.hstack([_repeated(tag, len(counts)), counts]))
        # Python binds a bytearray for SQLite much faster than bytes.
        whole = bytearray(data.data)
        return np.fromiter([whole[start:end] for start, end in pairwise(starts.tolist())], object, len(starts) - 1)


def _repeated(tag: bytes, count: int) -> NDArray[np.uint8]:
    return np.broadcast_to(np.frombuffer(tag, dtype=np.uint8), (count, len(tag)))


def _headed(data: NDArray[np.uint8], starts: Ints, heads: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], Ints]:
    """With a head before each run of bytes; and where the runs then start."""
    starts = starts + heads.shape[1] * np.arange(len(starts))
    places = (starts[:-1, None] + np.arange(heads.shape[1])).ravel()
    joined, is_data = np.empty(starts[-1], dtype=np.uint8), np.ones(starts[-1], dtype=bool)
    is_data[places] = False
    joined[places], joined[is_data] = heads.ravel(), data
    return joined, starts
