"""Lines and points over a footprint."""

from dataclasses import dataclass

import numpy as np

from aftermap.core.arrays import Bools, Floats, Ints, no_geometries
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.spatial.footprint import UNAFFECTED, UNOBSERVED, Footprint
from aftermap.spatial.roads.overlay import Ranked, overlay, ranks_at
from aftermap.spatial.segments import Segments


@dataclass(frozen=True, eq=False)
class Sides:
    """Segments that each lie in one place. The arrays are (2, n): just left and just right of each."""

    parts: Segments
    # As `Footprint.classify` gives them.
    codes: Ints
    in_area: Bools
    permanent: Bools
    # In the further layer that was given; 0 without one.
    ranks: np.ndarray


def sides_of(
    segments: Segments,
    footprint: Footprint,
    further: Ranked | None = None,
    *,
    grid: Grid | None = None,
    runner: Runner = IN_PROCESS,
) -> Sides:
    """Cut wherever the state or the `further` layer changes, and at the cells of `grid`."""
    layers = [
        *_states(footprint),
        Ranked.within(footprint.area),
        Ranked.plain(footprint.permanent),
        further or Ranked(no_geometries(), np.empty(0, dtype=np.int8), 0),
    ]
    parts, (codes, seen, in_area, permanent, ranks) = overlay(segments, layers, grid=grid, runner=runner)
    np.maximum(codes, UNOBSERVED, out=codes, where=~seen)
    return Sides(parts, codes, in_area, permanent, ranks)


def codes_at(footprint: Footprint, points: Floats, *, runner: Runner = IN_PROCESS) -> Ints:
    """As `Footprint.classify`, for the rows of an (n, 2) array, which may hold NaN."""
    located, codes = ~np.isnan(points[:, 0]), np.full(len(points), UNOBSERVED, dtype=np.int32)
    found, seen = ranks_at(points.compress(located, axis=0), _states(footprint), runner=runner)
    codes[located] = np.maximum(found, UNOBSERVED, out=found, where=~seen)
    return codes


def _states(footprint: Footprint) -> list[Ranked]:
    ranks = np.concatenate([footprint.classes, np.full(len(footprint.gaps), UNOBSERVED)]).astype(np.int32)
    return [
        Ranked(np.concatenate([footprint.pieces, footprint.gaps]), ranks, UNAFFECTED),
        Ranked.within(footprint.extent),
    ]
