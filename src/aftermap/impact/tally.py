"""Sharing out anything that adds up over ground, such as area or people, by state, band and zone."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pandas as pd

from aftermap.core.arrays import Floats, Geometries, Ints
from aftermap.spatial.footprint import STATES, UNAFFECTED, UNOBSERVED, Footprint
from aftermap.spatial.polygons import intersect
from aftermap.spatial.zones import Zones

# Shapes, the group of each, and the number of groups, to the amount in each group. A shape of None is all ground.
Measure: TypeAlias = Callable[[Geometries, Ints, int], Floats]
# Cell fractions come in single precision, so a difference this small beside its terms is nothing.
_ROUNDING = 3e-7


def state_columns(codes: Ints, footprint: Footprint) -> dict[str, pd.Categorical]:
    """`state` and `band` for the codes that `Footprint.classify` gives."""
    states = np.select([codes >= 0, codes == UNAFFECTED], [0, 1], 2)
    return {
        "state": pd.Categorical.from_codes(states, STATES),
        "band": pd.Categorical.from_codes(np.maximum(codes, -1), footprint.legend, ordered=True),
    }


def tally(footprint: Footprint, zones: Zones | None, measure: Measure, column: str) -> pd.DataFrame:
    """A row for each zone and each band or other state. Only affected ground and gaps need tracing: the rest follows
    by subtraction."""
    bands = len(footprint.legend)
    gap, mapped, whole = bands, bands + 1, bands + 2
    owner, shapes = footprint.clip(np.concatenate([footprint.pieces, footprint.gaps, _one(footprint.extent)]))
    kinds = np.r_[footprint.classes, np.full(len(footprint.gaps), gap), mapped].astype(int)[owner]
    shapes, kinds = np.concatenate([shapes, _one(footprint.area)]), np.r_[kinds, whole]
    if footprint.extent is None:
        shapes, kinds = shapes[kinds != mapped], kinds[kinds != mapped]

    count = len(zones) if zones is not None else 0
    zone = np.full(len(shapes), count)
    if zones is not None:
        shape, part_zone, parts = intersect(shapes, zones.shapes)
        everywhere = np.arange(count if footprint.area is None else 0)
        shapes = np.concatenate([shapes, parts, zones.shapes[everywhere]])
        kinds = np.r_[kinds, kinds[shape], np.full(len(everywhere), whole)]
        zone = np.r_[zone, part_zone, everywhere]
    amounts = measure(shapes, zone * (whole + 1) + kinds, (count + 1) * (whole + 1)).reshape(count + 1, whole + 1)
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


def _one(geometry: object) -> Geometries:
    return np.array([geometry], dtype=object)


def _less(whole: Floats, part: Floats) -> Floats:
    return np.where(whole - part <= _ROUNDING * whole, 0, whole - part)
