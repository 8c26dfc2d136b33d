"""The inventory of graded buildings: counts, shares, areas and severity, in all, by grade and by zone."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Floats, Geometries, Geometry, Ints, sum_by
from aftermap.core.display import show
from aftermap.core.errors import InputError
from aftermap.core.text import counted, listing
from aftermap.impact.exposure import only_damaged
from aftermap.impact.grading import SCALE_NAMES, Scale, grade_codes
from aftermap.impact.survey import Survey, places_of
from aftermap.impact.transitions import UNGRADED
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Quantity, Record, Value
from aftermap.layers.vocabulary import EMS_GRADES
from aftermap.spatial.combining import clipped
from aftermap.spatial.metric import metric_of
from aftermap.spatial.polygons import subtract
from aftermap.spatial.zones import OUTSIDE, UNLOCATED, Zones
from aftermap.tables.columns import noun_of, with_columns

CONDITIONS = ("intact", "possibly damaged", "damaged", UNGRADED)
DAMAGED_GRADES = ("Damaged", "Destroyed", "minor-damage", "major-damage", "destroyed")
SEVERE_GRADES = ("Destroyed", "major-damage", "destroyed")
ZONE_SHARES = {"observed_pct": "%", "share_of_severe_pct": "%"}
# A zone of which less than this was observed has unknown counts, rather than none.
_NOTABLE_SHARE = 1e-3
_COUNTS = ("total", "graded", "ungraded", "intact", "possibly_damaged", "damaged", "severe", "destroyed")
_SETS = ("damaged", "severe", "destroyed")
_AREAS = ("area_m2", *(f"{name}_area_m2" for name in _SETS))


@dataclass(frozen=True)
class Rules:
    """What the grades of one scale count as. `weights` runs from the least grade to the worst."""

    scale: Scale
    damaged: Collection[str] = DAMAGED_GRADES
    severe: Collection[str] = SEVERE_GRADES
    weights: Sequence[float] = (0, 1, 2, 3)

    def members(self) -> dict[str, np.ndarray]:
        """For each count, whether each grade belongs to it. A last entry stands for no grade."""
        rank = np.r_[np.arange(len(self.scale)), -1]
        damaged, severe = (np.array([*(g in each for g in self.scale), False]) for each in (self.damaged, self.severe))
        return {
            "total": rank >= -1,
            "graded": rank >= 0,
            "ungraded": rank < 0,
            "intact": rank == 0,
            "possibly_damaged": (rank > 0) & ~damaged,
            "damaged": damaged,
            "severe": severe,
            "destroyed": rank == len(self.scale) - 1,
        }

    @property
    def scores(self) -> Floats:
        """From 0 to 1, and NaN for no grade."""
        return np.r_[np.array(self.weights) / max(self.weights), np.nan]


def figure_units(noun: str) -> dict[str, str | None]:
    shares = {f"{name}_pct": "%" for name in _SETS}
    return dict.fromkeys(_COUNTS, noun) | shares | dict.fromkeys(_AREAS, "m2") | {"severity": None}


def tally_grades(codes: Ints, areas_m2: Floats, groups: Ints, count: int, rules: Rules) -> pd.DataFrame:
    """A row for each group, with the columns of `figure_units`. A grade code of -1 is none, and an area of NaN is
    unknown. What cannot be told of a group is NaN."""

    def summed(amounts: np.ndarray) -> Floats:
        return np.bincount(groups, amounts, minlength=count).astype(float)

    sets = {name: member[codes] for name, member in rules.members().items()}
    counts = {name: summed(member) for name, member in sets.items()}
    graded = np.where(counts["graded"] > 0, counts["graded"], np.nan)
    columns = counts | {f"{name}_pct": 100 * counts[name] / graded for name in _SETS}
    for column, name in zip(_AREAS, ("total", *_SETS), strict=True):
        columns[column] = summed(np.where(sets[name], areas_m2, 0)) if np.isfinite(areas_m2).any() else graded * np.nan
    rows = pd.DataFrame(columns | {"severity": summed(np.nan_to_num(rules.scores[codes])) / graded})
    rows.loc[(counts["total"] > 0) & (counts["graded"] == 0), [*_COUNTS[3:], *_AREAS[1:]]] = np.nan
    return rows


def inventory(survey: Survey, rules: Rules, zones: Zones | None) -> Record:
    layer, mapped, gaps = survey.features, survey.mapped, survey.gaps
    codes, areas, noun = grade_codes(layer, rules.scale), _areas_m2(layer), noun_of(layer.role)
    units = figure_units(noun)
    partial_list = only_damaged(layer) if rules.scale == EMS_GRADES and noun == "buildings" and len(layer) else []

    def tallied(groups: Ints, count: int) -> pd.DataFrame:
        rows = tally_grades(codes, areas, groups, count, rules)
        return rows.assign(intact=np.nan) if partial_list else rows

    whole = tallied(np.zeros(len(layer), dtype=int), 1).iloc[0]
    fields: dict[str, Value] = {name: _figure(name, whole, unit, layer) for name, unit in units.items()}
    members = rules.members()
    if not members["possibly_damaged"].any():
        fields["possibly_damaged"] = Quantity(value=None, unit=noun, reason="This scale has no such grade.")
    condition = np.select([members["damaged"], members["intact"], members["graded"]], [2, 0, 1], 3)[codes]
    added: dict[str, Any] = {
        "condition": pd.Categorical.from_codes(condition, CONDITIONS),
        "is_severe": members["severe"][codes],
        "severity": rules.scores[codes],
        "area_m2": areas,
        "count": 1,
    }
    fields["by_grade"] = _by_grade(codes, areas, rules, noun, unlisted=bool(partial_list))
    warnings = [*partial_list, *_ungraded_notes(layer, codes, areas), *_gap_notes(layer, mapped, gaps)]
    if zones is not None:
        zone = zones.locate(places_of(layer))
        if len(layer) and (zone >= zones.outside).all():
            raise InputError(f"{layer.title}: none of it lies in any zone. Check that they are of one place.")
        added["zone"] = zones.column(zone)
        fields["by_zone"] = _by_zone(tallied(zone, len(zones) + 2), zones, units, _seen(zones, mapped, gaps))
    own = replace(layer, rows=layer.rows.drop(columns="count")) if layer.measure == "count" else layer
    fields["rows"] = with_columns(own, added, {"area_m2": "m2", "count": noun}, measure="count")
    assumptions = (*layer.assumptions, _definitions(rules), *(zones.assumptions if zones is not None else ()))
    return Record(fields=fields, assumptions=assumptions, warnings=(*layer.warnings, *warnings))


def _areas_m2(layer: Features) -> Floats:
    if layer.frame.pixels and layer.frame.pixel_size_m is None:
        return np.full(len(layer), np.nan)
    areas = metric_of(layer.frame, layer.title).areas(layer.geometries)
    return np.where(areas > 0, areas, np.nan)


def _figure(name: str, whole: pd.Series, unit: str | None, layer: Features) -> Quantity:
    if not np.isnan(value := whole[name]):
        return Quantity(value=int(value) if name in _COUNTS else float(value), unit=unit)
    if not whole["graded"] and name != "area_m2":
        reason = "none of it has a grade"
    elif name not in _AREAS:
        reason = "lists only damage, so the undamaged cannot be counted"
    elif layer.frame.pixels and layer.frame.pixel_size_m is None:
        reason = "has no pixel size. State `pixel_size_m` for it in event.toml"
    else:
        reason = "holds points or lines, which have no footprint area"
    return Quantity(value=None, unit=unit, reason=f"{layer.title}: {reason}.")


def _by_grade(codes: Ints, areas: Floats, rules: Rules, noun: str, *, unlisted: bool) -> Table:
    size = len(rules.scale) + 1
    counts = np.bincount(codes % size, minlength=size)
    graded = counts[:-1].sum() or np.nan
    rows = pd.DataFrame(
        {
            "grade": pd.Categorical.from_codes(np.arange(size), (*rules.scale, UNGRADED)),
            "count": counts,
            "share_pct": np.r_[100 * counts[:-1] / graded, np.nan],
            "area_m2": np.bincount(codes % size, areas, minlength=size) if np.isfinite(areas).any() else np.nan,
            "weight": rules.scores,
        }
    )
    units = {"count": noun, "share_pct": "%", "area_m2": "m2"}
    return Table(rows=rows.iloc[int(unlisted) :].reset_index(drop=True), units=units, measure="count")


def _seen(zones: Zones, mapped: Geometry | None, gaps: Geometries) -> Floats:
    """The share of each zone that was observed."""
    inside, parts = clipped(zones.shapes, mapped)
    left, parts = subtract(parts, gaps)
    whole = shapely.area(zones.shapes)
    return np.minimum(sum_by(inside[left], shapely.area(parts), len(zones)) / np.where(whole > 0, whole, np.nan), 1)


def _gap_notes(layer: Features, mapped: Geometry | None, gaps: Geometries) -> list[str]:
    _, gaps = clipped(gaps, mapped)
    if not len(gaps):
        return []
    if mapped is None:
        size = "Some ground"
    else:
        size = f"{show(float(100 * shapely.area(gaps).sum() / mapped.area), '%')} of the mapped ground"
    return [f"{size} was not observed. Damage there is missing from the figures for {layer.title}."]


def _by_zone(rows: pd.DataFrame, zones: Zones, units: Mapping[str, str | None], seen: Floats) -> Table:
    seen = np.r_[seen, np.nan, np.nan]
    rows.loc[(seen < _NOTABLE_SHARE) & (rows["total"] == 0)] = np.nan
    rows["observed_pct"] = 100 * seen
    rows.insert(0, "zone", zones.column(np.arange(len(rows))))
    rows.insert(1, "name", pd.array([*zones.names, OUTSIDE, UNLOCATED], dtype="str"))
    rows.insert(2, "code", pd.array([*zones.codes, None, None], dtype="str"))
    rows["share_of_severe_pct"] = 100 * rows["severe"] / (rows["severe"].sum() or np.nan)
    known = {name: unit for name, unit in units.items() if unit} | ZONE_SHARES
    return Table(rows=rows.astype(dict.fromkeys(_COUNTS, "Int64")), units=known, measure="severe")


def _definitions(rules: Rules) -> str:
    damaged, severe = (listing(g for g in rules.scale if g in each) for each in (rules.damaged, rules.severe))
    weights = ", ".join(f"{grade} {weight:.2g}" for grade, weight in zip(rules.scale, rules.scores, strict=False))
    return (
        f"On the {SCALE_NAMES[rules.scale]} scale, damaged means {damaged} (damaged_grades) and severe means {severe} "
        f"(severe_grades). Severity is the mean of these weights (grade_weights): {weights}."
    )


def _ungraded_notes(layer: Features, codes: Ints, areas: Floats) -> list[str]:
    notes = []
    if ungraded := int((codes < 0).sum()):
        notes.append(
            f"{layer.title}: no grade for {ungraded:,} of {len(codes):,}. They count neither as damaged nor as intact, "
            "and are left out of shares and severity."
        )
    if 0 < (flat := int(np.isnan(areas).sum())) < len(areas):
        notes.append(f"{layer.title}: no outline for {counted(flat, 'feature')}. Any area that needs one is unknown.")
    return notes
