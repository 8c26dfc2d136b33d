"""Filling a large, empty layer of a GeoPackage through SQLite, several times faster than feature by feature."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Ints
from aftermap.grid.flat import AS_WKB
from aftermap.grid.packed import PackedShapes, Shapes, bounds_of, built
from aftermap.reports.exports.blobs import Blobs

_MOST_PARAMETERS = 32_766
# SQLite's R-tree: a node holds its depth (the root only), a count, and cells of an id and west, east, south, north.
_CELL = np.dtype([("id", ">i8"), ("box", ">f4", 4)])
_ROOT = 1


def can_fill(columns: Sequence[pd.Series], geometries: Shapes) -> bool:
    """Times, heights and empty shapes are left to GDAL."""
    geometries = built(geometries[geometries.types == AS_WKB]) if isinstance(geometries, PackedShapes) else geometries
    odd_shapes = shapely.is_empty(geometries) | shapely.has_z(geometries)
    return all(values.dtype.kind != "M" for values in columns) and not odd_shapes.any()


def fill_layer(path: Path, layer: str, columns: Sequence[pd.Series], geometries: Shapes, *, multi: bool) -> None:
    """`columns` are in the layer's order, and hold numbers, truth values or text. `multi` promotes singles."""
    with closing(sqlite3.connect(path)) as database, database:
        # The file is a draft until it is whole.
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
        query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ?"
        triggers = database.execute(query, (layer,)).fetchall()
        for name, _ in triggers:
            database.execute(f"DROP TRIGGER {_quoted(name)}")
        (system,) = database.execute("SELECT srs_id FROM gpkg_contents WHERE table_name = ?", (layer,)).fetchone()
        blobs = Blobs(geometries, system, multi)
        _insert(database, layer, [blobs, *map(_bindable, columns)], len(geometries), numbered=True)
        located, sides, extent = _boxes(geometries)
        if len(located):
            query = "UPDATE gpkg_contents SET min_x = ?, min_y = ?, max_x = ?, max_y = ? WHERE table_name = ?"
            database.execute(query, (*extent, layer))
            _index(database, f"rtree_{layer}_geom", located + 1, sides)
        query = "UPDATE gpkg_ogr_contents SET feature_count = ? WHERE table_name = ?"
        database.execute(query, (len(geometries), layer))
        for _, definition in triggers:
            database.execute(definition)


def _boxes(geometries: Shapes) -> tuple[Ints, list[NDArray[np.float32]], list[float]]:
    """The rows with a location; their west, east, south and north, rounded outwards; and the bounds of all."""
    boxes = bounds_of(geometries)
    located, ends = np.flatnonzero(~np.isnan(boxes[:, 0])), (np.fmin, np.fmin, np.fmax, np.fmax)
    sides = [
        np.nextafter(boxes[:, side].astype(np.float32)[located], np.float32(outwards))
        for side, outwards in ((0, -np.inf), (2, np.inf), (1, -np.inf), (3, np.inf))
    ]
    return located, sides, [float(end.reduce(side, initial=np.nan)) for end, side in zip(ends, boxes.T, strict=True)]


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class _Labels:
    def __init__(self, values: pd.Series) -> None:
        self._codes = values.cat.codes.to_numpy()
        self._labels = np.array([*values.cat.categories, np.nan], dtype=object)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return self._labels[self._codes[rows]]


def _bindable(values: pd.Series) -> Any:
    """SQLite stores NaN as NULL, and Python binds it and whole numbers much faster than None and truth values."""
    if values.dtype.kind not in "biuf":
        return _Labels(values.astype("category"))
    if isinstance(values.dtype, np.dtype):
        return values.to_numpy(dtype=np.uint8 if values.dtype.kind == "b" else None)
    return values.to_numpy(dtype=object, na_value=np.nan)


def _insert(database: sqlite3.Connection, table: str, columns: list[Any], count: int, *, numbered: bool) -> None:
    """Many rows to a statement. With `numbered`, SQLite fills in the first column."""
    width, row = len(columns), f"({'NULL,' * numbered}{','.join('?' * len(columns))})"
    step = max(min(_MOST_PARAMETERS, database.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)) // width, 1)
    for start in range(0, count, step):
        size = min(step, count - start)
        parameters: list[Any] = [None] * (size * width)
        for position, column in enumerate(columns):
            parameters[position::width] = column[start : start + size].tolist()
        database.execute(f"INSERT INTO {_quoted(table)} VALUES {','.join([row] * size)}", parameters)


def _index(database: sqlite3.Connection, tree: str, ids: Ints, sides: list[NDArray[np.float32]]) -> None:
    """The spatial index, packed from the leaves up as GDAL packs it. One insertion after another takes far longer."""
    (size,) = database.execute(f"SELECT length(data) FROM {_quoted(f'{tree}_node')}").fetchone()
    database.execute(f"DELETE FROM {_quoted(f'{tree}_node')}")
    for depth, (children, parents, numbers, nodes) in enumerate(_levels(ids, sides, size)):
        _insert(database, f"{tree}_node", [numbers, nodes.view(f"V{size}").ravel()], len(numbers), numbered=False)
        links = f"{tree}_{'parent' if depth else 'rowid'}"
        _insert(database, links, [children, parents], len(children), numbered=False)


def _levels(ids: Ints, sides: list[Any], size: int) -> Iterator[tuple[Ints, Ints, Ints, NDArray[np.uint8]]]:
    """For each level its entries and the node of each, and its nodes' numbers and bytes."""
    room, free = (size - 4) // _CELL.itemsize, _ROOT + 1
    for depth in range(64):
        count, order = -(-len(ids) // room), _neighbourly(sides[0], sides[2], room)
        numbers = np.arange(free, free + count) if count > 1 else np.array([_ROOT])
        cells, sides = np.zeros(count * room, dtype=_CELL), [side[order] for side in sides]
        cells["id"][: len(ids)], cells["box"][: len(ids)] = ids[order], np.column_stack(sides)
        nodes, starts = np.zeros((count, size), dtype=np.uint8), np.arange(0, len(ids), room)
        heads = np.column_stack([np.full(count, depth * (count == 1)), np.diff(starts, append=len(ids))])
        nodes[:, :4] = heads.astype(">u2").view(np.uint8)
        nodes[:, 4 : 4 + room * _CELL.itemsize] = cells.view(np.uint8).reshape(count, -1)
        parents = np.empty(len(ids), dtype=np.int64)
        parents[order] = np.repeat(numbers, room)[: len(ids)]
        yield ids, parents, numbers, nodes
        if count == 1:
            return
        sides = [end.reduceat(side, starts) for end, side in zip((np.minimum, np.maximum) * 2, sides, strict=True)]
        ids, free = numbers, free + count


def _neighbourly(x: NDArray[np.float32], y: NDArray[np.float32], room: int) -> Ints:
    """An order in upright strips of whole nodes, each from south to north."""
    order, strip = np.argsort(x), room * int(np.ceil(np.sqrt(len(x) / room)))
    return np.concatenate([part[np.argsort(y[part])] for part in np.split(order, np.arange(strip, len(x), strip))])
