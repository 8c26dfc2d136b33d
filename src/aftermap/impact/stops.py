"""Putting origins and destinations onto a network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from aftermap.core.arrays import Bools, Floats, Geometries, Ints
from aftermap.core.errors import InputError
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.impact.conditions import ground_at
from aftermap.impact.network import Network
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import UNUSABLE_GRADES
from aftermap.spatial.roads.positions import Positions, after_cuts
from aftermap.spatial.roads.snapping import SegmentIndex, Snaps

ORIGIN_SNAP_M, DESTINATION_SNAP_M = 2000.0, 500.0
# A point this close to a road is on it, even if it is a motorway, bridge or tunnel.
_ON_ROAD_M = 1.0
# A layer with nothing this close to any road is of somewhere else.
_ELSEWHERE_M = 20_000


@dataclass(frozen=True, eq=False)
class Stops:
    """For each point: its node, and how far that is from it; -1 and NaN where no road is within reach."""

    node: Ints
    distance_m: Floats

    @property
    def placed(self) -> Bools:
        return self.node >= 0

    def pick(self, values: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
        """The value of each stop's node."""
        return np.where(self.placed, values[self.node], otherwise)


def coordinates_of(geometries: Geometries) -> Floats:
    """A point on each geometry, as an (n, 2) array; NaN for one that is missing."""
    points = geometries
    if (spread := shapely.get_type_id(points) > 0).any():
        points = points.copy()
        points[spread] = shapely.point_on_surface(points[spread])
    found, index = shapely.get_coordinates(points, return_index=True)
    if len(found) == len(points):
        return found
    coordinates = np.full((len(points), 2), np.nan)
    coordinates[index] = found
    return coordinates


def place_stops(
    network: Network, *groups: tuple[Floats, float], runner: Runner = IN_PROCESS
) -> tuple[Network, list[Stops]]:
    """The network with a node for every point. A group is (n, 2) points and how far they may be from a road.

    A point goes to the nearest road, closed or not, and connected or not. Nobody climbs onto a motorway or bridge or
    down into a tunnel, so those are taken only by a point that lies on them or has no other road within reach.
    """
    snaps = _snapped(network, groups, runner)
    edge, fraction = np.concatenate([s.segment for s in snaps]), np.concatenate([s.fraction for s in snaps])
    nodes = np.full(len(edge), -1)
    network, nodes[edge >= 0] = network.split(edge[edge >= 0], fraction[edge >= 0])
    each = np.split(nodes, np.cumsum([len(points) for points, _ in groups])[:-1])
    return network, [Stops(node, np.where(s.found, s.distance_m, np.nan)) for node, s in zip(each, snaps, strict=True)]


def place_trips(
    network: Network, origins: tuple[Floats, float], ends: tuple[Floats, float], *, runner: Runner = IN_PROCESS
) -> tuple[Network, Positions, Stops]:
    """As `place_stops`, but only the ends get a node."""
    starts, goals = _snapped(network, (origins, ends), runner)
    edge, fraction = np.r_[starts.segment, goals.segment], np.r_[starts.fraction, goals.fraction]
    fraction[edge >= 0] = network.graph.settled(edge[edge >= 0], fraction[edge >= 0])
    count, nodes = len(starts.segment), np.full(len(goals.segment), -1)
    cuts = goals.segment[goals.found], fraction[count:][goals.found]
    places = after_cuts(starts.segment, fraction[:count], *cuts, len(network.graph))
    network, nodes[goals.found] = network.split(*cuts)
    positions = Positions.on(network.graph, *places, network.of_ways("one_way"))
    return network, positions, Stops(nodes, np.where(goals.found, goals.distance_m, np.nan))


def _snapped(network: Network, groups: Sequence[tuple[Floats, float]], runner: Runner) -> list[Snaps]:
    segments, ways = network.graph.segments, network.ways
    enterable = ~(ways["bridge"] | ways["tunnel"] | (ways["road_class"] == "motorway")).to_numpy()[segments.line]
    indices = [SegmentIndex(segments, network.frame, among=among) for among in (enterable, ~enterable)]
    return [_snap(indices[0], indices[1], points, within_m, runner) for points, within_m in groups]


def _snap(streets: SegmentIndex, others: SegmentIndex, points: Floats, within_m: float, runner: Runner) -> Snaps:
    snaps = streets.nearest(points, within_m, runner=runner)
    for chosen, reach in ((snaps.distance_m > _ON_ROAD_M, min(_ON_ROAD_M, within_m)), (~snaps.found, within_m)):
        other = others.nearest(points.compress(chosen, axis=0), reach, runner=runner)
        snaps[np.flatnonzero(chosen)[other.found]] = other[other.found]
    return snaps


def out_of_use(network: Network, places: Features, *, runner: Runner = IN_PROCESS) -> Bools:
    """Whether each place is graded unusable, or stands where a road would be closed."""
    unusable = np.array([grade in UNUSABLE_GRADES for grade in places.texts("grade")], dtype=bool)
    if network.hazard is not None:
        points = coordinates_of(places.geometries)
        located = np.isfinite(points[:, 0])
        ground = ground_at(network.hazard, points[located], runner=runner)
        unusable[located] |= ground.impassable(network.closure_depth_m)
    return unusable


def require_same_frame(layer: Raster | Features, network: Network) -> None:
    if not layer.frame.matches(network.frame):
        raise InputError(f"{layer.title} is in {layer.frame}, but {network.title} is in {network.frame}.")


def require_same_place(title: str, points: Floats, network: Network) -> None:
    """For a layer none of whose points reached a road."""
    if network.frame.pixels or not np.isfinite(points).any():
        return
    sample = points[np.isfinite(points[:, 0])][:: max(1, len(points) // 2000)]
    if not SegmentIndex(network.graph.segments, network.frame).nearest(sample, _ELSEWHERE_M).found.any():
        raise InputError(
            f"{title}: does not overlap {network.title}; it lies over {_ELSEWHERE_M // 1000} km from any road. "
            "Check that it is the right file and CRS, and that longitude and latitude are not swapped."
        )
