"""Footprints side by side, from several dates or several sources, on the ground that all of them observed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from aftermap.core.arrays import Floats, Geometries, Geometry, Ints, no_geometries
from aftermap.core.display import show
from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.impact.overlap import far_away
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Quantity, Record, Value
from aftermap.spatial.combining import clipped, common_shape
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.metric import Metric, Planar
from aftermap.spatial.polygons import dissolve, intersect, subtract

_KM2 = ("first", "last", "first_observed", "last_observed", "first_unverified", "last_unverified", "new", "persistent")
FIGURE_UNITS: dict[str, str | None] = {
    **{f"{name}_km2": "km2" for name in (*_KM2, "receded", "change", "in_all", "in_any", "common", "observed")},
    **dict.fromkeys(("change_pct", "agreement_pct", "unconfirmed_pct", "missed_pct"), "%"),
    "iou": None,
}
DATE_UNITS = dict.fromkeys(("area_km2", "observed_km2", "new_km2", "receded_km2"), "km2")
PAIR_UNITS: dict[str, str | None] = {
    **dict.fromkeys(("both_km2", "only_first_km2", "only_second_km2"), "km2"),
    "iou": None,
    **dict.fromkeys(("agreement_pct", "unconfirmed_pct", "missed_pct"), "%"),
}
# Below this share of the ground, a difference is digitising noise.
_NOTABLE_SHARE = 1e-3


@dataclass(frozen=True, eq=False)
class CommonGround:
    """What all footprints mapped, and what in it some did not observe."""

    area: Geometry | None
    extent: Geometry | None
    # Inside both; None if the footprints do not say where they end.
    mapped: Geometry | None
    gaps: Geometries
    # The gaps that are left out of the mapped area too. See `_as_published`.
    holes: Geometries
    permanent: Geometries

    @classmethod
    def of(cls, footprints: Sequence[Footprint]) -> "CommonGround":
        area, extent = common_shape(f.area for f in footprints), common_shape(f.extent for f in footprints)
        mapped = common_shape([area, extent])
        holes = _merged([f.gaps for f in footprints if not _as_published(f)], extent)
        gaps = _merged([holes, *(f.gaps for f in footprints if _as_published(f))], extent)
        return cls(area, extent, mapped, gaps, holes, np.concatenate([f.permanent for f in footprints]))

    def affected(self, footprint: Footprint, without: Geometries) -> tuple[Ints, Geometries]:
        """The classes and polygons of a footprint on the mapped ground, outside `without`."""
        inside, pieces = clipped(footprint.pieces, self.mapped)
        left, pieces = subtract(pieces, np.concatenate([without, self.permanent]))
        return footprint.classes[inside[left]], pieces


def overlaps(shapes: Sequence[Geometries], metric: Metric) -> Floats:
    """Square metres that each pair of polygon sets shares, with each set's own area on the diagonal."""
    shared = np.diag([metric.areas(each).sum() for each in shapes]).astype(float)
    for i, j in combinations(range(len(shapes)), 2):
        both = metric.areas(intersect(shapes[i], shapes[j])[2]).sum()
        shared[i, j] = shared[j, i] = min(both, shared[i, i], shared[j, j])
    return shared


def agreement(first: float, second: float, both: float, ground: float) -> dict[str, float]:
    """From the areas of two maps, of their overlap, and of all the ground. NaN where a denominator is zero."""
    only_first, only_second = (0.0 if own - both < 1e-9 * own else own - both for own in (first, second))
    return {
        "both_km2": both,
        "only_first_km2": only_first,
        "only_second_km2": only_second,
        "iou": _ratio(both, both + only_first + only_second),
        "agreement_pct": 100 * _ratio(ground - only_first - only_second, ground),
        "unconfirmed_pct": 100 * _ratio(only_second, second),
        "missed_pct": 100 * _ratio(only_first, first),
    }


def compare(footprints: Sequence[Footprint]) -> Record:
    first, last = footprints[0], footprints[-1]
    frame = next((f.frame for f in footprints if f.frame.pixel_size_m), first.frame)
    unscaled = frame.pixels and frame.pixel_size_m is None
    metric = Planar(1) if unscaled else replace(first, frame=frame).metric

    def km2(polygons: Geometries) -> float:
        return float(metric.areas(polygons).sum() / 1e6)

    ground, names = CommonGround.of(footprints), _names(footprints)
    mapped = np.nan if ground.mapped is None else km2(np.array([ground.mapped]))
    unseen = km2(clipped(ground.gaps, ground.mapped)[1])
    _require_common_ground(footprints, mapped, unseen)
    classes, seen = zip(*(ground.affected(f, ground.gaps) for f in footprints), strict=True)
    shared = overlaps(seen, metric) / 1e6
    observed = np.diag(shared)
    published = observed
    if any(_as_published(f) and len(f.gaps) for f in footprints):
        published = np.maximum([km2(ground.affected(f, ground.holes)[1]) for f in footprints], observed)
    unverified = np.where(published - observed > 1e-9 * published, published - observed, 0)
    pairs = {
        (i, j): agreement(observed[i], observed[j], shared[i, j], mapped - unseen)
        for i, j in combinations(range(len(footprints)), 2)
    }
    ends = pairs[0, len(footprints) - 1]
    in_all = seen[0]
    for each in seen[1:]:
        in_all = intersect(in_all, each)[2]
    values = {
        "first_km2": published[0],
        "last_km2": published[-1],
        "first_observed_km2": observed[0],
        "last_observed_km2": observed[-1],
        "first_unverified_km2": unverified[0],
        "last_unverified_km2": unverified[-1],
        "new_km2": ends["only_second_km2"],
        "persistent_km2": ends["both_km2"],
        "receded_km2": ends["only_first_km2"],
        "change_km2": ends["only_second_km2"] - ends["only_first_km2"],
        "change_pct": 100 * _ratio(ends["only_second_km2"] - ends["only_first_km2"], observed[0]),
        "in_all_km2": km2(in_all),
        "in_any_km2": sum(
            km2(subtract(each, np.concatenate([no_geometries(), *seen[:n]]))[1]) for n, each in enumerate(seen)
        ),
        "common_km2": mapped - km2(clipped(ground.holes, ground.mapped)[1]),
        "observed_km2": mapped - unseen,
    }
    fields: dict[str, Value] = {name: _figure(name, (ends | values)[name], unscaled) for name in FIGURE_UNITS}

    def part(of: int, word: str, owner: Ints, pieces: Geometries) -> Footprint:
        return replace(
            footprints[of],
            title=f"the {word} ground between {names[0]} and {names[-1]}",
            pieces=pieces,
            classes=classes[of][owner],
            gaps=ground.gaps,
            extent=ground.extent,
            area=ground.area,
            assumptions=(),
            warnings=(),
        )

    owner, _, kept = intersect(seen[-1], seen[0])
    fields["new"] = part(-1, "newly affected", *subtract(seen[-1], seen[0]))
    fields["persistent"] = part(-1, "still affected", owner, kept)
    fields["receded"] = part(0, "no longer affected", *subtract(seen[0], seen[-1]))
    steps = [pairs[n, n + 1] for n in range(len(footprints) - 1)]
    by_date = {
        "date": pd.array([f.date for f in footprints], dtype="str"),
        "name": pd.array(names, dtype="str"),
        "area_km2": published,
        "observed_km2": observed,
        "new_km2": [np.nan, *(step["only_second_km2"] for step in steps)],
        "receded_km2": [np.nan, *(step["only_first_km2"] for step in steps)],
    }
    by_pair = [{"first": names[i], "second": names[j], **pair} for (i, j), pair in pairs.items()]
    fields["by_date"] = _table(pd.DataFrame(by_date), DATE_UNITS, "observed_km2", unscaled)
    fields["pairs"] = _table(pd.DataFrame(by_pair), PAIR_UNITS, "iou", unscaled)
    assumptions = [f"Change and agreement are measured only on ground that {listing(names)} all observed."]
    if len(ground.permanent):
        assumptions.append("Water that any of them holds to be permanent is affected in none.")
    warnings = _doubts(footprints)
    if not unscaled:
        whole = np.array([km2(f.clip(f.pieces)[1]) for f in footprints])
        warnings += _left_out(names, whole, published, unverified, values["observed_km2"])
    if first.hazard != last.hazard:
        assumptions.append(f"A {first.hazard} is compared with a {last.hazard}.")
    return Record(fields=fields, assumptions=tuple(assumptions), warnings=tuple(warnings))


def _as_published(footprint: Footprint) -> bool:
    """Polygons drawn for a stated area are a map, whose total is quoted for that whole area, gaps and all. A gap in
    anything else, such as cloud in a raster, is simply ground that is missing."""
    return footprint.extent is None and footprint.area is not None


def _merged(groups: Sequence[Geometries], extent: Geometry | None) -> Geometries:
    polygons = np.concatenate([no_geometries(), *groups])
    return clipped(dissolve(polygons) if sum(len(each) > 0 for each in groups) > 1 else polygons, extent)[1]


def _require_common_ground(footprints: Sequence[Footprint], mapped: float, unseen: float) -> None:
    if mapped - unseen <= 1e-9 * mapped:
        raise InputError(
            f"{listing(f.title for f in footprints)}: no ground was observed in all of them, so they cannot be "
            "compared. Leave out the one that saw least, or check that they are of one place."
        )
    for each in footprints:
        others = next(f for f in footprints if f is not each) if len(set(map(id, footprints))) > 1 else each
        drawn = Features(name=each.title, rows=pd.DataFrame({"geometry": each.pieces}), frame=each.frame)
        if each.extent is None and each.area is None and (messages := far_away(drawn, others)):
            raise InputError(messages[0])


def _doubts(footprints: Sequence[Footprint]) -> list[str]:
    doubts = []
    if unbounded := [f.title for f in footprints if f.area is None and f.extent is None]:
        doubts.append(
            f"{listing(unbounded)}: polygons do not say how far the ground was mapped. If the maps cover different "
            "ground, that will look like change: give each its area with --layer area@DATE=PATH."
        )
    dates = [f.date for f in footprints if f.date and f.date[0].isdigit()]
    if dates != sorted(dates) or (footprints[0].date, footprints[-1].date) == ("after", "before"):
        doubts.append("The footprints are not in order of date. New and receded run from the first given to the last.")
    return doubts


def _left_out(names: list[str], whole: Floats, published: Floats, unverified: Floats, observed: float) -> list[str]:
    notes = []
    if (beyond := np.flatnonzero(whole - published > _NOTABLE_SHARE * whole)).size:
        cuts = listing((f"{show(whole[n] - published[n], 'km2')} of {names[n]}" for n in beyond), limit=6)
        size = "" if np.isnan(observed) else f" The comparison covers {show(observed, 'km2')}."
        notes.append(
            f"Left out of the comparison, because another map did not cover it or could not see it: {cuts}.{size}"
        )
    for n in np.flatnonzero(unverified > _NOTABLE_SHARE * published):
        notes.append(
            f"Of the {show(published[n], 'km2')} affected in {names[n]}, {show(unverified[n], 'km2')} lies inside the "
            "common mapped area on ground that another map did not analyse. It may have been affected then too, so it "
            f"counts as neither new nor receded. On ground that all observed, the figure is "
            f"{show(published[n] - unverified[n], 'km2')}."
        )
    return notes


def _names(footprints: Sequence[Footprint]) -> list[str]:
    """Dates where they tell the footprints apart; else titles."""
    dates = [f.date or "" for f in footprints]
    if all(dates) and len(set(dates)) == len(dates):
        return [{"before": "the earlier map", "after": "the later map"}.get(date, date) for date in dates]
    uses = Counter(f.title for f in footprints)
    return [
        f.title if f.title and uses[f.title] == 1 else f"{f.title} #{n}".strip() for n, f in enumerate(footprints, 1)
    ]


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole > 0 else np.nan


def _figure(name: str, value: float, unscaled: bool) -> Quantity:
    unit = FIGURE_UNITS[name]
    if unscaled and unit == "km2":
        return Quantity(value=None, unit=unit, reason="The images have no pixel size. State `pixel_size_m` for them.")
    if not np.isnan(value):
        return Quantity(value=float(value), unit=unit)
    unbounded = name in ("common_km2", "observed_km2", "agreement_pct")
    reason = "No area says where the maps end." if unbounded else "Nothing is affected to take a share of."
    return Quantity(value=None, unit=unit, reason=reason)


def _table(rows: pd.DataFrame, units: dict[str, Any], measure: str, unscaled: bool) -> Table:
    unknown = {name: np.nan for name, unit in units.items() if unscaled and unit == "km2"}
    return Table(rows=rows.assign(**unknown), units={n: u for n, u in units.items() if u}, measure=measure)
