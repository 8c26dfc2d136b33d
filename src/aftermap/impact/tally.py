"""Sharing out anything that adds up over ground, such as area or people, by state, band and zone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from aftermap.core.arrays import Floats, Geometries, Ints
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.spatial.footprint import STATES, UNAFFECTED, UNOBSERVED, Footprint
from aftermap.spatial.polygons import intersect, polygon_parts
from aftermap.spatial.rings import Rings
from aftermap.spatial.sieve import NEAR_AN_EDGE, regions_of
from aftermap.spatial.zones import Zones

# Rings and the number of their groups, to the amount in each group.
Measure: TypeAlias = Callable[[Rings, int], Floats]
# A difference this small beside its terms is what overlay and reprojection have rounded.
_ROUNDING = 3e-7


@dataclass(frozen=True, eq=False)
class _Ground:
    """Rings by kind of ground, in groups that count through (2, zones + 1, kinds). In the first half, the last row is
    everywhere, and the others are its parts in each zone. In the second are rings that needed no cutting, and the last
    row is outside the zones."""

    zones: Zones | None
    rings: Rings


# Area and people are measured on the same ground, which is kept for one more use.
_last_cut: WeakKeyDictionary[Footprint, _Ground] = WeakKeyDictionary()


def state_columns(codes: Ints, footprint: Footprint) -> dict[str, pd.Categorical]:
    """`state` and `band` for the codes that `Footprint.classify` gives."""
    states = np.select([codes >= 0, codes == UNAFFECTED], [0, 1], 2)
    return {
        "state": pd.Categorical.from_codes(states, STATES),
        "band": pd.Categorical.from_codes(np.maximum(codes, -1), footprint.legend, ordered=True),
    }


def tally(
    footprint: Footprint,
    zones: Zones | None,
    measure: Measure,
    column: str,
    *,
    everywhere: float = np.nan,
    runner: Runner = IN_PROCESS,
) -> pd.DataFrame:
    """A row for each zone and each band or other state. Only affected ground and gaps need tracing: the rest follows
    by subtraction. `everywhere` is the amount on all ground, which counts where the footprint has no area."""
    bands, count = len(footprint.legend), len(zones) if zones is not None else 0
    gap, mapped, whole = bands, bands + 1, bands + 2
    if (ground := _last_cut.pop(footprint, None)) is None or ground.zones is not zones:
        _last_cut[footprint] = ground = _Ground(zones, _cut(footprint, zones, runner))
    amounts, uncut = measure(ground.rings, 2 * (count + 1) * (whole + 1)).reshape(2, count + 1, whole + 1)
    amounts[:-1] += uncut[:-1]
    amounts[-1] += uncut.sum(axis=0)
    amounts[amounts <= -1e-9 * np.minimum(uncut, 0)] = 0
    if footprint.area is None:
        amounts[-1, whole] = everywhere
    if footprint.extent is None:
        amounts[:, mapped] = amounts[:, whole]
    amounts[-1] = _less(amounts[-1], amounts[:-1].sum(axis=0))

    # Ground outside every zone, the extent and any area has no end, and is not what anyone means by unobserved.
    beyond = np.nan_to_num(_less(amounts[:, whole], amounts[:, mapped]))
    unaffected = _less(amounts[:, mapped], amounts[:, : gap + 1].sum(axis=1))
    table = np.column_stack([amounts[:, :bands], unaffected, amounts[:, gap] + beyond])
    codes = np.r_[np.arange(bands), UNAFFECTED, UNOBSERVED]
    rows = pd.DataFrame(state_columns(np.tile(codes, count + 1), footprint))
    if zones is not None:
        rows["zone"] = zones.column(np.repeat(np.arange(count + 1), len(codes)))
    rows[column] = table.ravel()
    return rows


def _cut(footprint: Footprint, zones: Zones | None, runner: Runner) -> Rings:
    bands, count = len(footprint.legend), len(zones) if zones is not None else 0
    gap, mapped, whole, kinds = bands, bands + 1, bands + 2, bands + 3
    owner, shapes = footprint.clip(np.concatenate([footprint.gaps, _one(footprint.extent)]))
    others = _rings(
        np.r_[shapes, _one(footprint.area)], np.r_[np.where(owner < len(footprint.gaps), gap, mapped), whole]
    )
    rings = Rings.joined([footprint.rings_in_area, others])
    if zones is None:
        return replace(rings, groups=rings.groups + count * kinds)

    region, probes = regions_of(rings.boxes(), zones.polygons)
    # A ring near a border keeps those of its holes that are too. The others count against the zone they lie in.
    crossing = rings.take(np.flatnonzero(region == NEAR_AN_EDGE))
    row = np.append(zones.locate(probes) + count + 1, count)[region]
    shape, zone, parts = intersect(crossing.polygons(), zones.shapes, runner=runner)
    cut = [replace(rings, groups=row * kinds + rings.groups)]
    cut.append(Rings.of(parts, zone * kinds + crossing.groups[crossing.signs > 0][shape]))
    if footprint.area is None:
        cut.append(_rings(zones.shapes, np.arange(count) * kinds + whole))
    return Rings.joined(cut)


def _rings(shapes: Geometries, groups: Ints) -> Rings:
    owner, polygons = polygon_parts(shapes)
    return Rings.of(polygons, groups[owner])


def _one(geometry: object) -> Geometries:
    return np.array([geometry], dtype=object)


def _less(whole: Floats, part: Floats) -> Floats:
    return np.where(whole - part <= _ROUNDING * whole, 0, whole - part)
