"""The roads of a layer as segments, with each bridge that is drawn as a line of its own laid onto its road."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from aftermap.core.arrays import sum_by
from aftermap.core.errors import NotApplicableError
from aftermap.core.text import counted, listing
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import EMS_GRADES, XBD_GRADES
from aftermap.spatial.roads.doubles import find_doubles
from aftermap.spatial.segments import Segments, segments_of

_UNCLASSED = "unclassed"
# A bridge with no class only marks a way, and may be drawn roughly. One with a class is a road in its own right,
# perhaps a viaduct above another, and doubles that only if it is the very same line.
_MARKER_M, _COPY_M = 1.0, 0.05
# Each scale's own order: 0 for sound.
DAMAGE_RANKS = {grade: rank for scale in (EMS_GRADES, XBD_GRADES) for rank, grade in enumerate(scale)}


@dataclass(frozen=True, eq=False)
class Ways:
    """`segments.line` is a row of `rows`: the layer's standard road columns, all present, and `feature`, the row of
    the layer that it stands for."""

    rows: pd.DataFrame
    segments: Segments
    assumptions: tuple[str, ...] = ()


def ways_of(roads: Features, road_classes: Sequence[str]) -> Ways:
    rows = _standard_rows(roads)
    wanted, bridge = rows["road_class"].isin(road_classes).to_numpy(), rows["bridge"].to_numpy()
    marker = bridge & (rows["road_class"] == _UNCLASSED).to_numpy()
    doubles = find_doubles(
        segments_of(roads.geometries), on_top=bridge, within_m=np.where(marker, _MARKER_M, _COPY_M), frame=roads.frame
    )
    segments, partner = doubles.segments, doubles.partner
    line, doubled = segments.line, partner >= 0

    # The bridge of a railway or a footpath is no road, even where it outruns the line it carries.
    own = np.flatnonzero(marker[line])
    size, beneath = np.hypot(*(segments.end[own] - segments.start[own]).T), partner[own]
    whole, on_road, on_other = (
        sum_by(line[own], size * part, len(rows))
        for part in (True, doubled[own] & wanted[beneath], doubled[own] & ~wanted[beneath])
    )
    foreign = marker & (on_other > whole / 4) & (on_road == 0)
    kept = wanted[line] & ~foreign[line] & ~(bridge[line] & doubled & wanted[partner])
    if not kept.any():
        held = listing(rows["road_class"].iloc[np.unique(line)].unique()) if len(line) else "no line at all"
        raise NotApplicableError(
            f"{roads.title}: holds no road of the classes {listing(road_classes, joiner='or')}; it has {held}. "
            "Choose others with --set road_classes=..."
        )

    carried = np.flatnonzero(kept & doubled & ~bridge[line])
    pairs, row = np.unique(np.stack([line[carried], partner[carried]]), axis=1, return_inverse=True)
    line = line.copy()
    line[carried] = len(rows) + row.ravel()
    notes = []
    if len(carried):
        rows = pd.concat([rows, _on_bridges(rows.iloc[pairs[0]], rows.iloc[pairs[1]])], ignore_index=True)
        notes.append(
            f"{roads.title}: {counted(len(np.unique(pairs[1])), 'bridge')} drawn on top of a road: the two count as "
            "one bridge, with the worse of their grades."
        )
    if (foreign & wanted).any():
        notes.append(
            f"{roads.title}: left out {counted(int((foreign & wanted).sum()), 'bridge')} drawn along a railway or "
            "another way that is not in road_classes."
        )
    segments = Segments(line, segments.start, segments.end)
    return Ways(rows, segments if kept.all() else segments[kept], tuple(notes))


def _standard_rows(roads: Features) -> pd.DataFrame:
    def numbers(column: str) -> np.ndarray:
        given = roads.rows[column] if column in roads.rows else pd.Series(np.zeros(len(roads)))
        return np.nan_to_num(given.to_numpy(dtype=float, na_value=0))

    def texts(column: str) -> pd.Series:
        given = roads.rows[column].astype("category").cat if column in roads.rows else None
        distinct = pd.array([] if given is None else given.categories.astype("str"), dtype="str")
        return pd.Series(
            distinct.take(np.full(len(roads), -1) if given is None else given.codes.to_numpy(), allow_fill=True)
        )

    return pd.DataFrame(
        {
            "feature": np.arange(len(roads)),
            "name": texts("name"),
            "road_class": texts("road_class").fillna(_UNCLASSED),
            "grade": texts("grade"),
            "bridge": numbers("bridge") != 0,
            "tunnel": numbers("tunnel") != 0,
            "one_way": numbers("one_way").astype(np.int8),
            "speed_kmh": numbers("speed_kmh"),
            "level": numbers("level"),
        }
    )


def _on_bridges(roads: pd.DataFrame, bridges: pd.DataFrame) -> pd.DataFrame:
    roads, bridges = roads.reset_index(drop=True), bridges.reset_index(drop=True)
    worse = bridges["grade"].map(DAMAGE_RANKS).fillna(-1) > roads["grade"].map(DAMAGE_RANKS).fillna(-1)
    return roads.assign(
        feature=bridges["feature"],
        name=bridges["name"].fillna(roads["name"]),
        grade=bridges["grade"].where(worse, roads["grade"]),
        bridge=True,
        tunnel=False,
    )
