"""Who can get where on a town's streets, by plain Dijkstra."""

import heapq
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.benchmarks.suite.scenes.town import Site, Town, cell_boxes

_Junction = tuple[float, ...]
# Anything decided by less than this could go either way between the plane and the ellipsoid.
_MARGIN_M = 0.2


@dataclass(frozen=True, eq=False)
class Streets:
    """The water closes every stretch of road that it covers, and puts whatever stands in it out of use."""

    town: Town
    water: shapely.Geometry

    def is_dry(self, site: Site) -> bool:
        return not self.water.intersects(site.shape)

    @cached_property
    def closed_m(self) -> float:
        return float(shapely.length(shapely.intersection(self._lines, self.water)).sum())

    def metres(self, start: Site, end: Site) -> float:
        """Infinite where there is no way."""
        return self._metres_to([end]).get(start.shape.coords[0], math.inf)

    def cut_off(self, destinations: Sequence[Site]) -> NDArray[np.bool_] | None:
        """For each cell, whose people set out from the point of road nearest its centre. None if any is in doubt.

        Every road was connected before, so whoever has no way now is cut off.
        """
        reached = self._metres_to(filter(self.is_dry, destinations))
        lost = np.zeros(self.town.population.size, dtype=bool)
        for cell, exits in enumerate(self._exits):
            outcomes = {reached.keys().isdisjoint(each) for each in exits}
            if len(outcomes) > 1:
                return None
            lost[cell] = outcomes.pop()
        return lost.reshape(self.town.population.shape)

    @cached_property
    def is_clear_cut(self) -> bool:
        """No road or junction merely grazes the water."""
        shapes = [*self._lines, *shapely.points(shapely.get_coordinates(self._lines))]
        wide, narrow = (shapely.intersects(shapes, self.water.buffer(each)) for each in (2, -2))
        return bool((wide == narrow).all())

    @cached_property
    def _lines(self) -> NDArray[np.object_]:
        return np.array([road.shape for road in self.town.roads])

    @cached_property
    def _links(self) -> list[tuple[_Junction, _Junction, bool]]:
        return [(*line.coords, self.water.intersects(line)) for line in self._lines]

    @cached_property
    def _exits(self) -> list[list[set[_Junction]]]:
        """For each cell, the junctions that its start leads to on dry road, once for each reading of a near tie."""
        centres = shapely.centroid(cell_boxes(self.town.population.shape)).ravel()
        away = shapely.distance(centres[:, None], self._lines)
        cells, roads = np.nonzero(away <= away.min(axis=1, keepdims=True) + _MARGIN_M)
        starts = shapely.get_point(shapely.shortest_line(self._lines[roads], centres[cells]), 0)
        waters = [self.water.buffer(each) for each in (_MARGIN_M, -_MARGIN_M)]
        exits: list[list[set[_Junction]]] = [[] for _ in centres]
        for cell, road, start in zip(cells, roads, starts, strict=True):
            a, b, wet = self._links[road]
            if not wet:
                exits[cell].append({a, b})
                continue
            ways = {end: shapely.MultiPoint([start, end]).convex_hull for end in (a, b)}
            exits[cell] += [{end for end, way in ways.items() if not water.intersects(way)} for water in waters]
        return exits

    def _metres_to(self, ends: Iterable[Site]) -> dict[_Junction, float]:
        queue, settled = sorted((0.0, end.shape.coords[0]) for end in ends), {}
        while queue:
            metres, here = heapq.heappop(queue)
            if here in settled:
                continue
            settled[here] = metres
            for a, b, wet in self._links:
                if here in (a, b) and not wet:
                    heapq.heappush(queue, (metres + math.dist(a, b), b if here == a else a))
        return settled
