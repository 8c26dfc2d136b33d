"""Ranking rows on several weighted criteria."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aftermap.core.arrays import Floats
from aftermap.core.errors import InputError
from aftermap.core.text import listing, suggest
from aftermap.impact.response.labels import is_remainder, labels_of
from aftermap.layers.cards import Card
from aftermap.layers.table import Table
from aftermap.layers.values import Quantity, Record, Value

Scaling: TypeAlias = Literal["range", "max", "none"]
SCORE_COLUMNS = ("rank", "score", "score_at_least", "score_at_most")
_SCALINGS = {
    "range": "Each criterion runs from 0 at its least value to 1 at its greatest, and scores from 0 to 100",
    "max": "Each criterion is divided by its greatest value, and scores run from 0 to 100",
    "none": "Values are multiplied by their weights and added as they are, whatever their units",
}


@dataclass(frozen=True)
class Criterion:
    # Of its column in the result.
    name: str
    table: str
    column: str
    unit: str | None
    # Negative where a low value is urgent.
    weight: float


def criteria_of(tables: Mapping[str, Card], weights: Mapping[str, float] | None) -> list[Criterion]:
    """A weight names a table (for its measure), `table.column`, or a column that only one table has."""
    known: dict[str, tuple[str, str]] = {}
    pairs = [(key, name) for key, card in tables.items() for name, each in card.columns.items() if each.type != "text"]
    uses = Counter(name for _, name in pairs)
    known |= {name: (key, name) for key, name in pairs if uses[name] == 1}
    known |= {f"{key}.{name}": (key, name) for key, name in pairs if key}
    known |= {
        key: (key, card.measure)
        for key, card in tables.items()
        if key and (key, card.measure) in pairs and card.measure
    }
    if weights is None and not set(tables) <= set(known):
        raise InputError(
            f"`weights` must say which columns count. Choose from: {listing(known, limit=24, joiner='or')}."
        )
    criteria = []
    for given, weight in (dict.fromkeys(tables, 1.0) if weights is None else weights).items():
        if given not in known:
            raise InputError(f"`weights` names '{given}', which is not one column of numbers. {suggest(given, known)}")
        key, column = known[given]
        name = given.replace(".", "_")
        name = f"source_{name}" if name in (*SCORE_COLUMNS, "name", "geometry") else name
        criteria.append(Criterion(name, key, column, tables[key].columns[column].unit, weight))
    if len({each.name for each in criteria}) < len(criteria) or not any(each.weight for each in criteria):
        raise InputError("`weights` must name each criterion once, and give at least one a weight other than 0.")
    return criteria


def contributions(values: Floats, weights: Floats, scaling: Scaling) -> Floats:
    """Points for each row and criterion; NaN where the value is. A criterion on which all are equal gives none."""
    if scaling == "none" or not len(values):
        return values * weights
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    low = low if scaling == "range" else np.zeros(len(weights))
    above = np.where(weights < 0, high - values, values - low)
    return above / np.where(high > low, high - low, np.inf) * _most_points(weights)


def _most_points(weights: Floats) -> Floats:
    return 100 * np.abs(weights) / np.abs(weights).sum()


def priorities_of(
    tables: Mapping[str, Table], criteria: Sequence[Criterion], *, scaling: Scaling, key: str | None, top: int | None
) -> Record:
    """The rows of the first table, most urgent first. One with an unknown value comes last, with bounds."""
    first = next(iter(tables.values()))
    named = {name: labels_of(table, key) for name, table in tables.items()}
    labels = next(iter(named.values()))
    kept = np.flatnonzero(~is_remainder(labels))
    warnings = _check_join(named) if len(tables) > 1 else []
    columns = []
    for each in criteria:
        cells = tables[each.table].rows[each.column].to_numpy(dtype=float, na_value=np.nan)
        if (cells[is_remainder(named[each.table])] > 0).any():
            warnings.append(f"Some of '{each.name}' lies outside the zones, or has no location, and is not ranked.")
        if tables[each.table] is not first:
            cells = pd.Series(cells, index=named[each.table]).reindex(labels).to_numpy()
        columns.append(np.where(np.isfinite(cells), cells, np.nan)[kept])
    values, weights, labels = np.column_stack(columns), np.array([each.weight for each in criteria]), labels[kept]
    warnings += _partly_observed(tables, named, criteria)
    if scaling == "max" and (values < 0).any():
        raise InputError("Values below 0 cannot be scaled by their greatest. Use scaling='range'.")

    points = np.where(weights == 0, 0, contributions(values, weights, scaling))
    score = points.sum(axis=1)
    least = score if scaling == "none" else np.nansum(points, axis=1)
    most = score if scaling == "none" else least + np.isnan(points) @ _most_points(weights)
    # Rounded, so that the order of a sum breaks no tie.
    rank = pd.Series(np.round(score, 9)).rank(method="min", ascending=False).to_numpy()
    order = np.lexsort((-most, rank))
    order = order if top is None else order[rank[order] <= top]
    added = {"name": pd.array(labels, dtype="str")} | dict(zip(SCORE_COLUMNS, (rank, score, least, most), strict=True))
    for index, each in enumerate(criteria):
        added |= {each.name: values[:, index], f"{each.name}_points": points[:, index]}
    own = first.rows.iloc[kept].drop(columns=list(added), errors="ignore").reset_index(drop=True)
    rows = pd.concat([pd.DataFrame(added), own], axis=1).iloc[order].reset_index(drop=True)
    units = {name: unit for name, unit in first.units.items() if name not in added}
    units |= {each.name: each.unit for each in criteria if each.unit}

    ranked, unknown = order[~np.isnan(score[order])], np.isnan(score)
    leaders = labels[rank == 1].tolist()
    reason = None if leaders else "No row has a value for every criterion."
    if unknown.any():
        warnings.append(f"Not ranked, because a criterion is unknown for them: {listing(labels[unknown], limit=6)}.")
    if leaders and (rivals := unknown & ~(most < score[ranked[0]])).any():
        warnings.append(f"Might come first, if all were known: {listing(labels[rivals], limit=6)}.")
    fields: dict[str, Value] = {
        "first": Quantity(value=leaders[0] if len(leaders) == 1 else leaders or None, reason=reason),
        "first_score": Quantity(value=float(score[ranked[0]]) if leaders else None, reason=reason),
        "names": Quantity(value=labels[ranked].tolist()),
        "rows": replace(first, rows=rows, units=units, measure="score", assumptions=(), warnings=()),
        "weights": _weights_table(criteria),
    }
    stated = [f"{c.name} {abs(c.weight):g}{' (low is urgent)' if c.weight < 0 else ''}" for c in criteria]
    assumptions = (
        f"Priority weights, a judgement and no measurement: {listing(stated, limit=99)}. {_SCALINGS[scaling]}.",
    )
    return Record(fields=fields, assumptions=assumptions, warnings=tuple(warnings))


def _partly_observed(
    tables: Mapping[str, Table], named: Mapping[str, NDArray[np.object_]], criteria: Sequence[Criterion]
) -> list[str]:
    warnings = []
    for each in criteria:
        rows, labels = tables[each.table].rows, named[each.table]
        if each.column == "exposed" and "unobserved" in rows:
            hidden = (rows["unobserved"] > rows["exposed"]).to_numpy() & ~is_remainder(labels)
            if hidden.any():
                names = listing(labels[hidden], limit=6)
                warnings.append(f"May rank too low on '{each.name}', with more unobserved than exposed: {names}.")
    return warnings


def _check_join(named: Mapping[str, NDArray[np.object_]]) -> list[str]:
    (first, ranked), warnings = next(iter(named.items())), []
    for name, labels in named.items():
        if len(set(labels)) < len(labels) or any(re.fullmatch(r"#\d+", label) for label in labels):
            raise InputError(
                f"The table '{name}' does not give each row a name of its own, so it cannot be joined. Group it "
                "first, or name the column to join on with `key`."
            )
        extra = labels[~pd.Index(labels).isin(ranked) & ~is_remainder(labels)]
        if len(extra) and len(extra) == (~is_remainder(labels)).sum():
            raise InputError(f"The tables '{first}' and '{name}' have no name in common, so they cannot be joined.")
        if len(extra):
            warnings.append(
                f"Not ranked, because they are in '{name}' but not in '{first}': {listing(extra, limit=6)}."
            )
    return warnings


def _weights_table(criteria: Sequence[Criterion]) -> Table:
    weights = np.array([each.weight for each in criteria], dtype=float)
    rows = {
        "criterion": pd.array([each.name for each in criteria], dtype="str"),
        "urgent_when": pd.array(np.where(weights < 0, "low", "high"), dtype="str"),
        "weight": np.abs(weights),
        "weight_pct": _most_points(weights),
    }
    return Table(name="weights", rows=pd.DataFrame(rows), units={"weight_pct": "%"}, measure="weight")
