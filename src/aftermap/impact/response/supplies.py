"""Sharing a limited supply among those who need it."""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from aftermap.core.arrays import Floats
from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.impact.response.labels import is_remainder, labels_of
from aftermap.layers.table import Table
from aftermap.layers.values import Quantity, Record, Value

Method: TypeAlias = Literal["proportional", "equal", "priority"]


def share_out(need: Floats, supply: float, method: Method, *, minimum: float = 0, whole: bool = True) -> Floats:
    """Nobody gets more than they need, and nothing is kept while a need is open. Earlier rows win ties, and are served
    first by `priority`. Each first gets `minimum`, or an equal part if the supply is too small for that."""
    if whole:
        need, supply, minimum = (np.floor(np.round(amount, 6)) for amount in (need, supply, minimum))
    base = _filled(np.minimum(need, minimum), np.ones(len(need)), supply, whole)
    rest, left = need - base, max(supply - base.sum(), 0)
    if method == "priority":
        return base + np.clip(left - (np.cumsum(rest) - rest), 0, rest)
    return base + _filled(rest, rest if method == "proportional" else np.ones(len(need)), left, whole)


def _filled(limit: Floats, weight: Floats, supply: float, whole: bool) -> Floats:
    """Each gets its weight times one common level, up to its limit."""
    if limit.sum() <= supply:
        return limit.astype(float)
    wanting = np.flatnonzero(limit > 0)
    order = wanting[np.argsort(limit[wanting] / weight[wanting], kind="stable")]
    # The level if all before a row were full. The true one is the greatest of these.
    levels = (supply - (np.cumsum(limit[order]) - limit[order])) / np.cumsum(weight[order][::-1])[::-1]
    shares = np.minimum(limit, weight * levels.max())
    if not whole:
        return shares
    given = np.floor(shares + 1e-9)
    remainders = np.where(given < limit, np.round(shares - given, 9), -1)
    given[np.argsort(-remainders, kind="stable")[: round(supply - given.sum())]] += 1
    return given


def allocation_of(
    table: Table, supply: float, *, demand: str, method: Method, priority: str | None, minimum: float, whole: bool
) -> Record:
    """`supply` and `minimum` are in the unit of the column `demand`."""
    unit, labels = table.units.get(demand), labels_of(table)
    need = table.rows[demand].to_numpy(dtype=float, na_value=np.nan)
    if (wrong := (need < 0) | np.isinf(need)).any():
        raise InputError(
            f"{table.title}: '{demand}' is no need for {listing(labels[wrong], limit=4)}: it must be 0 or more."
        )
    unknown = np.isnan(need)
    order, unranked = np.flatnonzero(~unknown), np.zeros(len(need), dtype=bool)
    if priority is not None:
        urgency = table.rows[priority].to_numpy(dtype=float, na_value=np.nan)
        order, unranked = order[np.argsort(-urgency[order], kind="stable")], np.isnan(urgency) & (need > 0)
    given = np.zeros(len(need))
    given[order] = share_out(need[order], supply, method, minimum=minimum, whole=whole)
    met = np.divide(100 * given, need, out=np.full(len(need), np.nan), where=need > 0)
    rows = table.rows.assign(allocated=given, shortfall=need - given, met_pct=met)
    units = {**table.units, "met_pct": "%"} | (dict.fromkeys(("allocated", "shortfall"), unit) if unit else {})

    total, spent = float(np.nansum(need)), float(given.sum())
    reason = "No row has a known need." if len(need) and unknown.all() else None
    fields: dict[str, Value] = {
        "need": Quantity(value=None if reason else total, unit=unit, reason=reason),
        "allocated": Quantity(value=spent, unit=unit),
        "shortfall": Quantity(value=None if reason else max(total - spent, 0.0), unit=unit, reason=reason),
        "left_over": Quantity(value=max(supply - spent, 0.0), unit=unit),
        "met_pct": Quantity(
            value=100 * spent / total if total else None,
            unit="%",
            reason=None if total else reason or "Nothing is needed.",
        ),
        "rows": replace(table, rows=rows, units=units, measure="allocated", assumptions=(), warnings=()),
    }
    rule = {
        "proportional": "in proportion to need",
        "equal": "in equal parts",
        "priority": "to each in full, " + (f"from the highest {priority} down" if priority else "in row order"),
    }[method]
    assumptions = [
        f"{' '.join(filter(None, (f'{supply:,.10g}', unit)))} is given out {rule}"
        f"{f', after {minimum:,g} for each' if minimum else ''}{', in whole units' if whole else ''}, and never beyond "
        f"the need in '{demand}'. This is a rule of sharing, not an optimum; transport is not considered."
    ]
    doubts = {
        "Given nothing, because their need is unknown": unknown,
        f"Served last, because their {priority} is unknown": unranked,
        "Given a share, but not a place to deliver to": is_remainder(labels) & (given > 0),
    }
    warnings = [f"{why}: {listing(labels[which], limit=6)}." for why, which in doubts.items() if which.any()]
    return Record(fields=fields, assumptions=tuple(assumptions), warnings=tuple(warnings))
