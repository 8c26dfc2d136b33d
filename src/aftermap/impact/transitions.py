"""How the grades of the same buildings changed between two dates."""

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Geometries, Ints
from aftermap.core.errors import NotApplicableError
from aftermap.core.text import counted
from aftermap.grid.frames import Frame
from aftermap.impact.grading import Scale, grade_codes, metric_or_pixels
from aftermap.impact.survey import Survey, within
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Quantity, Record
from aftermap.spatial.combining import common_shape
from aftermap.spatial.distance import centroids, nearest_of
from aftermap.spatial.metric import Metric
from aftermap.tables.columns import noun_of

UNGRADED, NOT_LISTED = "ungraded", "not listed"
TRANSITION_FIGURES = ("worsened", "improved", "unchanged", "newly_listed", "no_longer_listed")
_ID_COLUMNS = ("uid", "code", "osm_id", "building_id", "id")
# Rows with one id that lie further apart than this are not one building: the id is a row number.
_SAME_ID_M = 50


def match_by_position(before: Geometries, after: Geometries, *, within_m: float, frame: Frame, metric: Metric) -> Ints:
    """For each of `after`, its partner in `before`, or -1. Partners are each other's nearest, and either their centres
    are within `within_m` or one holds the other's centre."""
    partner, free = np.full(len(after), -1), np.ones(len(before), dtype=bool)
    old, new = centroids(before, frame), centroids(after, frame)
    while True:
        i, j = np.flatnonzero(free), np.flatnonzero(partner < 0)
        back, metres = nearest_of(new[j], old[i], frame, metric)
        if not (back >= 0).any():
            return partner
        forth, _ = nearest_of(old[i], new[j], frame, metric)
        mutual = (back >= 0) & (forth[back] == np.arange(len(j)))
        i, j, metres = i[back[mutual]], j[mutual], metres[mutual]
        same = (metres <= within_m) | shapely.intersects(before[i], new[j]) | shapely.intersects(after[j], old[i])
        if not same.any():
            return partner
        partner[j[same]], free[i[same]] = i[same], False


def transitions_of(earlier: Survey, later: Survey, scale: Scale, *, within_m: float) -> Record:
    """On the ground mapped at both dates."""
    common, noun = common_shape([earlier.mapped, later.mapped]), noun_of(later.features.role)
    if common is not None and common.is_empty:
        raise NotApplicableError(
            f"{later.features.title} and {earlier.features.title} have no mapped ground in common."
        )
    before, after = within(earlier.features, common), within(later.features, common)
    metric = metric_or_pixels(after.frame)
    column, partner = _match_by_id(before, after, metric)
    i, j = np.setdiff1d(np.arange(len(before)), partner), np.flatnonzero(partner < 0)
    placed = match_by_position(
        before.geometries[i], after.geometries[j], within_m=within_m, frame=after.frame, metric=metric
    )
    partner[j[placed >= 0]] = i[placed[placed >= 0]]
    size, classes = len(scale), (*scale, UNGRADED, NOT_LISTED)
    old, new = (np.where((codes := grade_codes(each, scale)) < 0, size, codes) for each in (before, after))
    counts = np.zeros((len(classes),) * 2, dtype=int)
    np.add.at(counts, (np.r_[old, size + 1][partner], new), 1)
    counts[:, -1] = np.bincount(np.delete(old, partner[partner >= 0]), minlength=len(classes))
    was, became = np.nonzero(counts)
    rows = pd.DataFrame(
        {
            "before": pd.Categorical.from_codes(was, classes),
            "after": pd.Categorical.from_codes(became, classes),
            "count": counts[was, became],
        }
    )
    graded = counts[:size, :size]
    totals = (
        np.triu(graded, 1).sum(),
        np.tril(graded, -1).sum(),
        graded.trace(),
        counts[-1].sum(),
        counts[:, -1].sum(),
    )
    fields = {name: Quantity(value=int(n), unit=noun) for name, n in zip(TRANSITION_FIGURES, totals, strict=True)}
    if not graded.any():
        reason = f"None of the {noun} is graded at both dates."
        fields |= dict.fromkeys(TRANSITION_FIGURES[:3], Quantity(value=None, unit=noun, reason=reason))
    how = f"by '{column}', else " if column else ""
    warnings = []
    if single := int(counts[-1].sum() + counts[:, -1].sum()):
        warnings.append(
            f"Listed at one date only, and so neither worse nor better: {counted(single, 'feature')}. One may have "
            "been undamaged at the other date, or not analysed."
        )
    return Record(
        fields={**fields, "transitions": Table(rows=rows, units={"count": noun}, measure="count")},
        assumptions=(
            f"{after.title} is matched to {before.title} {how}by position within {within_m:g} m (same_building_m).",
            "Transitions count only the ground mapped at both dates."
            if common is not None
            else "No area is given for either date, so both are taken to cover the same ground.",
        ),
        warnings=tuple(warnings),
    )


def _match_by_id(before: Features, after: Features, metric: Metric) -> tuple[str | None, Ints]:
    for column in _ID_COLUMNS:
        old, new = (pd.Series(each.texts(column), dtype=object) for each in (before, after))
        old, new = (ids.dropna().drop_duplicates(keep=False) for ids in (old, new))
        partner = np.full(len(after), -1)
        partner[new.index] = new.map(pd.Series(old.index, index=old.to_numpy())).fillna(-1).to_numpy(dtype=int)
        if not (j := np.flatnonzero(partner >= 0)).size:
            continue
        was, now = centroids(before.geometries[partner[j]], before.frame), centroids(after.geometries[j], after.frame)
        located = shapely.is_geometry(was) & shapely.is_geometry(now)
        if not located.any():
            return column, partner
        metres = metric.distances(shapely.get_coordinates(was[located]), shapely.get_coordinates(now[located]))
        if np.mean(metres <= _SAME_ID_M) >= 0.9:
            return column, partner
    return None, np.full(len(after), -1)
