"""The stretches of lines that lie in one state, band and zone."""

from dataclasses import dataclass

import numpy as np
import shapely

from aftermap.core.arrays import Bools, Floats, Geometries, Ints, sum_by
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.spatial.footprint import UNAFFECTED, Footprint
from aftermap.spatial.roads.overlay import Ranked
from aftermap.spatial.roads.sides import sides_of
from aftermap.spatial.segments import Segments
from aftermap.spatial.zones import Zones


@dataclass(frozen=True, eq=False)
class Stretches:
    """In order of line, code (as `Footprint.classify` gives it) and zone."""

    line: Ints
    code: Ints
    zone: Ints
    length_km: Floats
    geometry: Geometries
    assumptions: tuple[str, ...]


def stretches_of(
    segments: Segments,
    drawn: Geometries,
    footprint: Footprint,
    zones: Zones | None,
    bridge: Bools | None,
    *,
    runner: Runner = IN_PROCESS,
) -> Stretches:
    """Those in the area. For each line, `drawn` is the geometry that it came from or None, and `bridge` says if it is
    one. A line that runs along the hazard's edge is affected, and one along a border is in the earlier zone."""
    ranked = None if zones is None else Ranked(zones.shapes, -np.arange(len(zones), dtype=np.int32), -zones.outside)
    sides = sides_of(segments, footprint, ranked, runner=runner)
    worse = sides.codes.max(axis=0)
    codes, zone = np.where(worse >= 0, worse, sides.codes.min(axis=0)), -sides.ranks.max(axis=0)
    parts, afloat, inside = sides.parts, np.logical_and(*sides.permanent), np.logical_or(*sides.in_area)
    uncut = np.bincount(parts.line, minlength=len(drawn))
    if not inside.all():
        uncut[parts.line[~inside]] = -1
        parts, codes, zone, afloat = parts[inside], codes[inside], zone[inside], afloat[inside]
    del sides
    assumptions = []
    if footprint.hazard == "flood" and bridge is not None:
        if (spans := bridge[parts.line] & (codes >= 0)).any():
            codes[spans] = UNAFFECTED
            assumptions.append("Bridges over the flood are not counted as flooded road.")
        # Permanent water is no part of the flood, so such a road is already unaffected.
        if (afloat & ~bridge[parts.line]).any():
            assumptions.append(
                "A road across permanent water is taken as a bridge, whether or not it is marked as one."
            )

    kinds, places = len(footprint.legend) - UNAFFECTED, len(zones) + 1 if zones is not None else 1
    keys = (parts.line.astype(np.int64) * kinds + codes - UNAFFECTED) * places + zone
    _, first, stretch, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    line = parts.line[first]
    # Most lines lie in one place from end to end, and keep the geometry that they have.
    whole = (sizes == uncut[line]) & _all_there(segments, drawn)[line]
    built = ~whole[stretch]
    geometry = parts[built].joined(stretch[built], len(line))
    geometry[whole] = drawn[line[whole]]
    length_km = sum_by(stretch, footprint.metric.distances(parts.start, parts.end), len(line)) / 1000
    return Stretches(line, codes[first], zone[first], length_km, geometry, tuple(assumptions))


def _all_there(segments: Segments, drawn: Geometries) -> Bools:
    """Whether each line's segments are the whole of one drawn line."""
    lengths = sum_by(segments.line, np.hypot(*(segments.end - segments.start).T), len(drawn))
    linear = np.isin(
        shapely.get_type_id(drawn), [shapely.GeometryType.LINESTRING, shapely.GeometryType.MULTILINESTRING]
    )
    return linear & np.isclose(lengths, shapely.length(drawn), rtol=1e-12, atol=0)
