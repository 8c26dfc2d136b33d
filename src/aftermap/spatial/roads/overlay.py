"""Laying points and segments over polygons. A segment is cut at their edges, and told what lies on either side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
import shapely

from aftermap.core.arrays import Floats, Geometries, Geometry, Ints, no_geometries
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.spatial.polygons import highest_touching, polygon_parts
from aftermap.spatial.roads.borders import NONE, UNSURE, Borders
from aftermap.spatial.roads.buckets import Buckets, blocks, boxes_of
from aftermap.spatial.segments import TOLERANCE, Segments, cut_at_cells, set_points

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Ranked:
    """Ground has the highest rank among the polygons on it, or else `otherwise`, which is below them all."""

    polygons: Geometries
    ranks: np.ndarray
    otherwise: float

    @classmethod
    def plain(cls, polygons: Geometries) -> "Ranked":
        return cls(polygons, np.ones(len(polygons), dtype=bool), False)

    @classmethod
    def within(cls, shape: Geometry | None) -> "Ranked":
        """True inside the shape, and everywhere without one."""
        if shape is None:
            return cls(no_geometries(), np.empty(0, dtype=bool), True)
        return cls.plain(np.array([shape], dtype=object))


class _Partition:
    """Items in compact blocks, each with the single polygons of every layer that come near it."""

    def __init__(self, boxes: Floats, layers: Sequence[Ranked]) -> None:
        parts = [polygon_parts(layer.polygons) for layer in layers]
        polygons = np.concatenate([shapes for _, shapes in parts])
        firsts = np.cumsum([0, *(len(shapes) for _, shapes in parts)])
        self.members: list[Ints] = []
        self.layers: list[list[Ranked]] = []
        for own, others in blocks(boxes, np.ascontiguousarray(shapely.bounds(polygons).T), 2 * TOLERANCE):
            near = np.split(others, others.searchsorted(firsts[1:-1]))
            self.members.append(own)
            self.layers.append(
                [
                    Ranked(polygons[each], layer.ranks[owner[each - first]], layer.otherwise)
                    for layer, (owner, _), each, first in zip(layers, parts, near, firsts[:-1], strict=True)
                ]
            )

    def work(self, items: Callable[[Ints], Item]) -> list[tuple[Item, list[Geometries]]]:
        return [
            (items(own), [layer.polygons for layer in layers])
            for own, layers in zip(self.members, self.layers, strict=True)
        ]


def ranks_at(points: Floats, layers: Sequence[Ranked], *, runner: Runner = IN_PROCESS) -> list[np.ndarray]:
    """For each layer, the rank at each row of an (n, 2) array. A point on an edge is in the polygon."""
    partition = _Partition(boxes_of(points, points), layers)
    work = partition.work(lambda own: points.take(own, axis=0))
    ranks = [np.empty(len(points), dtype=layer.ranks.dtype) for layer in layers]
    outcomes = runner.map(_locate_block, work, "Placing points on the map")
    for own, near, (places, _), found in zip(partition.members, partition.layers, work, outcomes, strict=True):
        for target, layer, polygon in zip(ranks, near, found, strict=True):
            target[own] = _ranks(layer, polygon, places.__getitem__)
    return ranks


def overlay(
    segments: Segments, layers: Sequence[Ranked], *, grid: Grid | None = None, runner: Runner = IN_PROCESS
) -> tuple[Segments, list[np.ndarray]]:
    """The parts in order, cut at the cells of `grid` too; and for each layer a (2, n) array: the ranks at `sides()`."""
    partition = _Partition(boxes_of(segments.start, segments.end), layers)
    work = partition.work(lambda own: replace(segments[own], line=np.arange(len(own), dtype=np.int32)))
    counts, laid = np.zeros(len(segments), dtype=np.intp), []
    outcomes = runner.map(partial(_overlay_block, grid), work, "Laying lines over the map")
    for own, near, (parts, found) in zip(partition.members, partition.layers, outcomes, strict=True):
        counts[own] = np.bincount(parts.line)
        sides = [_ranks(layer, polygon, partial(_sides, parts)) for layer, polygon in zip(near, found, strict=True)]
        laid.append((own, parts, sides))
    del work, outcomes

    total, ends = int(counts.sum()), counts.cumsum()
    whole = Segments(segments.line.repeat(counts), np.empty((total, 2)), np.empty((total, 2)))
    ranks = [np.empty((2, total), dtype=layer.ranks.dtype) for layer in layers]
    while laid:
        own, parts, sides = laid.pop()
        places = np.arange(len(parts)) + (ends.take(own) - counts.take(own).cumsum()).take(parts.line)
        set_points(whole.start, places, parts.start)
        set_points(whole.end, places, parts.end)
        for target, side in zip(ranks, sides, strict=True):
            target[0, places], target[1, places] = side.reshape(2, -1)
    return whole, ranks


def _overlay_block(grid: Grid | None, block: tuple[Segments, list[Geometries]]) -> tuple[Segments, list[Ints]]:
    """The parts, and for each layer the polygon at each of their sides."""
    segments, layers = block[0], [Borders(polygons) for polygons in block[1]]
    boxes = boxes_of(segments.start, segments.end, TOLERANCE)
    buckets = Buckets.of_boxes(boxes, len(segments) + sum(map(len, layers)))
    cuts = [borders.crossings(segments, boxes, buckets) for borders in layers]
    parts = segments.split(*map(np.concatenate, zip(*cuts, strict=True)))
    if grid is not None:
        parts = cut_at_cells(parts, grid)
    return parts, _holding(_sides(parts), layers)


def _locate_block(block: tuple[Floats, list[Geometries]]) -> list[Ints]:
    return _holding(block[0], [Borders(polygons) for polygons in block[1]])


def _holding(points: Floats, layers: Sequence[Borders]) -> list[Ints]:
    x, y = np.ascontiguousarray(points.T)
    buckets = Buckets.of_points(x, y, (len(x) + sum(map(len, layers))) // 2 + 1)
    column, row = buckets.cells.index(x, 0), buckets.cells.index(y, 1)
    return [borders.holding(x, y, column, row, buckets) for borders in layers]


def _ranks(layer: Ranked, polygon: Ints, points: Callable[[Ints], Floats]) -> np.ndarray:
    # NONE and UNSURE count from the end.
    ranks = np.append(layer.ranks, np.full(-min(NONE, UNSURE), layer.otherwise, dtype=layer.ranks.dtype)).take(polygon)
    if len(unsure := np.flatnonzero(polygon == UNSURE)):
        shapes = shapely.points(points(unsure))
        ranks[unsure] = highest_touching(shapes, layer.polygons, layer.ranks, otherwise=layer.otherwise)
    return ranks


def _sides(parts: Segments, chosen: Ints | slice = slice(None)) -> Floats:
    return np.concatenate(parts.sides())[chosen]
