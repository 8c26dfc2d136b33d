"""What a hazard does to the ground under a road: how deep the water is, and how fast it can be driven through."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.spatial.footprint import UNOBSERVED, Footprint
from aftermap.spatial.polygons import highest_touching, touching
from aftermap.spatial.roads.overlay import Ranked
from aftermap.spatial.roads.sides import sides_of
from aftermap.spatial.segments import Segments

# Pregnolato et al. (2017): km/h against depth in millimetres, highest power first.
_DEPTH_SPEED = (0.0009, -0.5529, 86.9448)


@dataclass(frozen=True, eq=False)
class Ground:
    """The hazard at some places."""

    # Of flood water: 0 where there is none. Infinite where the depth is unknown, and under any other hazard that
    # closes roads.
    depth_m: NDArray[np.float32]
    permanent_water: Bools
    unobserved: Bools

    def impassable(self, closure_depth_m: float) -> Bools:
        # In single precision, so that a stored 0.3 equals a limit of 0.3.
        return (self.depth_m > 0) & (self.depth_m >= np.float32(closure_depth_m))


def unaffected_ground(count: int) -> Ground:
    nowhere = np.zeros(count, dtype=bool)
    return Ground(nowhere.astype(np.float32), nowhere, nowhere)


def speed_in_water(depth_m: Floats) -> Floats:
    """The greatest safe speed in km/h. Past its lowest point, at 307 mm, the fitted curve is not followed back up."""
    a, b, _ = _DEPTH_SPEED
    return np.polyval(_DEPTH_SPEED, np.minimum(depth_m.astype(float) * 1000, -b / (2 * a)))


def ground_at(hazard: Footprint, points: Floats, *, runner: Runner = IN_PROCESS) -> Ground:
    """At the rows of an (n, 2) array. Depth is read as the layer gives it, whatever counts as flooded."""
    if hazard.passable:
        return unaffected_ground(len(points))
    shapes = shapely.points(points)
    depths, depth = _depths_of(hazard), np.zeros(len(points), dtype=np.float32)
    if isinstance(depths, Raster):
        depth = np.fmax(depths.sample(points[:, 0], points[:, 1], runner=runner), depth)
    elif depths is not None:
        depth = highest_touching(shapes, depths.geometries, _known(depths), otherwise=0)
    return _ground(hazard, hazard.classify(shapes), depth, touching(shapes, hazard.permanent))


def ground_along(hazard: Footprint, segments: Segments, *, runner: Runner = IN_PROCESS) -> tuple[Segments, Ground]:
    """`segments` cut wherever the ground changes. One that runs along an edge takes the worse side."""
    if hazard.passable:
        return segments, unaffected_ground(len(segments))
    depths = _depths_of(hazard)
    drawn = Ranked(depths.geometries, _known(depths), 0) if isinstance(depths, Features) else None
    found = sides_of(segments, hazard, drawn, grid=depths.grid if isinstance(depths, Raster) else None, runner=runner)
    parts, depth = found.parts, found.ranks.astype(np.float32)
    if isinstance(depths, Raster):
        depth = np.fmax(depths.sample(*np.concatenate(parts.sides()).T, runner=runner).reshape(2, -1), depth)
    sides = _ground(hazard, found.codes, depth, found.permanent)
    depth = sides.depth_m.max(axis=0)
    # A road along the bank does not cross the river.
    permanent, unobserved = np.logical_and(*sides.permanent_water), np.logical_and(*sides.unobserved)

    changes = np.zeros(len(parts) - 1, dtype=bool)
    for values in (parts.line, depth, permanent, unobserved):
        changes |= values[1:] != values[:-1]
    first, last = np.r_[True, changes], np.r_[changes, True]
    joined = Segments(parts.line[first], parts.start.compress(first, axis=0), parts.end.compress(last, axis=0))
    return joined, Ground(depth[first], permanent[first], unobserved[first])


def _ground(hazard: Footprint, codes: Ints, depth: NDArray[np.float32], on_permanent: Bools) -> Ground:
    depth[(codes >= 0) & (depth == 0)] = np.inf
    permanent = on_permanent & (codes < 0) & (hazard.hazard == "flood")
    depth[permanent] = 0
    return Ground(depth, permanent, (codes == UNOBSERVED) & (depth == 0))


def _known(depths: Features) -> NDArray[np.float32]:
    return np.fmax(depths.rows[depths.measure or "depth_m"].to_numpy(dtype=np.float32), np.float32(0))


def _depths_of(hazard: Footprint) -> Raster | Features | None:
    return hazard.intensity if hazard.hazard == "flood" else None
