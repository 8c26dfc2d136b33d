"""The course of a figure over time: its peak, low, rates and recovery."""

import re
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from aftermap.core.arrays import Floats
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import listing
from aftermap.layers.table import Table
from aftermap.layers.values import Quantity, Record

Extreme: TypeAlias = Literal["auto", "peak", "low"]
_DAYS_A_YEAR = 365.25
_ISO = re.compile(r"\d{4}(-\d\d(-\d\d([T ][\d:.]+(Z|[-+][\d:]+)?)?)?)?")
_NO_DAYS = "A rate per day needs dates that name the day."
_NO_DATES = "A rate needs real dates, such as 2021-07-18."


def figure_units(unit: str | None) -> dict[str, str | None]:
    """Every figure of a trend, with its unit."""
    per_day, per_year = (f"{unit or 1}/{period}" for period in ("day", "year"))
    return {
        **dict.fromkeys(("first", "last", "mean", "change", "peak", "low", "largest_rise", "largest_fall"), unit),
        **dict.fromkeys(("peak_date", "low_date", "rise_from", "rise_to", "fall_from", "fall_to")),
        **dict.fromkeys(("change_pct", "recovery_pct"), "%"),
        **dict.fromkeys(("rate_per_day", "fastest_rise_per_day", "fastest_fall_per_day"), per_day),
        **dict.fromkeys(("rate_per_year", "slope_per_year"), per_year),
        "days": "day",
    }


def row_units(unit: str | None) -> dict[str, str | None]:
    return {"value": unit, "change": unit, "days": "day", "rate_per_day": f"{unit or 1}/day"}


def recovery(values: Floats, extreme: Extreme, baseline: float | None) -> tuple[float, str | None]:
    """The share, in per cent, of the way back from the peak or low to `baseline` (else the first value) that the last
    value has come; or NaN and the reason."""
    normal = values[0] if baseline is None else baseline
    worst = {"peak": values.max(), "low": values.min(), "auto": values[np.abs(values - normal).argmax()]}[extreme]
    if worst == normal or (extreme != "auto" and (worst > normal) != (extreme == "peak")):
        return np.nan, "The series never leaves its first value that way. Give the normal level as `baseline`."
    return float(100 * (worst - values[-1]) / (worst - normal)) + 0.0, None


def trend_of(
    table: Table, *, column: str, time: str, extreme: Extreme = "auto", baseline: float | None = None
) -> Record:
    dated = table.rows[table.rows[time].notna()]
    labels = [_label(each) for each in dated[time].tolist()]
    if repeated := [label for label, uses in pd.Series(labels, dtype=object).value_counts().items() if uses > 1]:
        raise InputError(
            f"'{time}' has {listing(repeated, limit=4)} more than once. Use `group` to get one row a date."
        )
    days = _days(labels)
    order = np.argsort(days, kind="stable") if np.isfinite(days).all() else _plain_order(labels, dated[time])
    every, dates, days = (
        dated[column].to_numpy(dtype=float, na_value=np.nan)[order],
        np.array(labels)[order],
        days[order],
    )
    known = np.isfinite(every)
    if known.sum() < 2:
        raise NotApplicableError(f"A trend needs '{column}' at two dates or more, and it is known at {known.sum()}.")
    warnings = []
    if not known.all():
        warnings.append(f"'{column}' is unknown at {listing(dates[~known], limit=6)}. The peak or low may lie there.")
    if len(dated) < len(table):
        warnings.append(f"Rows without '{time}' are left out of the trend: {len(table) - len(dated):,}.")
    to_the_day = all(len(label) >= len("2020-01-15") for label in labels)
    figures, notes = _figures(every[known], dates[known], days[known], to_the_day, extreme, baseline)
    unit = table.units.get(column)
    change, spans = np.full((2, len(every)), np.nan)
    later = np.flatnonzero(known)[1:]
    change[later], spans[later] = np.diff(every[known]), np.diff(days[known]) if to_the_day else np.nan
    rows = {"date": pd.array(dates, dtype="str"), "value": every, "change": change, "days": spans}
    steps = Table(
        rows=pd.DataFrame(rows | {"rate_per_day": change / spans}),
        units={name: each for name, each in row_units(unit).items() if each},
        measure="value",
    )
    fields = {name: _quantity(*figures[name], each) for name, each in figure_units(unit).items()}
    return Record(fields={**fields, "rows": steps}, warnings=(*warnings, *notes))


def _figures(
    values: Floats, dates: Any, days: Floats, to_the_day: bool, extreme: Extreme, baseline: float | None
) -> tuple[dict[str, tuple[Any, str | None]], list[str]]:
    """Each figure, with the reason to give if it is NaN; and notes on ties."""
    steps, change, span = np.diff(values), values[-1] - values[0], days[-1] - days[0]
    real = bool(np.isfinite(span))
    rates = steps / np.diff(days) if to_the_day else steps * np.nan
    slope = np.polyfit(days - days[0], values, 1)[0] if real else np.nan
    figures: dict[str, tuple[Any, str | None]] = {
        "first": (values[0], None),
        "last": (values[-1], None),
        "mean": (values.mean(), None),
        "change": (change, None),
        "change_pct": (100 * change / abs(values[0]) if values[0] else np.nan, "The first value is zero."),
        "days": (span if to_the_day else np.nan, "The dates do not name the day."),
        "rate_per_day": (change / span if to_the_day else np.nan, _NO_DAYS),
        "rate_per_year": (change / span * _DAYS_A_YEAR, _NO_DATES),
        "slope_per_year": (slope * _DAYS_A_YEAR, _NO_DATES),
        "recovery_pct": recovery(values, extreme, baseline),
    }
    notes = []
    for name, word, sign in (("peak", "rise", 1), ("low", "fall", -1)):
        at, step = (sign * values).argmax(), (sign * steps).argmax()
        figures[name], figures[f"{name}_date"] = (values[at], None), (str(dates[at]), None)
        if (tied := values == values[at]).sum() > 1:
            notes.append(f"The {name} is reached at {listing(dates[tied], limit=6)}; the first is given.")
        moved, never = sign * steps[step] > 0, f"The series has no {word}."
        figures[f"largest_{word}"] = (sign * steps[step] if moved else 0.0, None)
        figures[f"{word}_from"] = (str(dates[step]) if moved else np.nan, never)
        figures[f"{word}_to"] = (str(dates[step + 1]) if moved else np.nan, never)
        figures[f"fastest_{word}_per_day"] = (np.maximum((sign * rates).max(), 0), _NO_DAYS)
    return figures, notes


def _quantity(value: Any, reason: str | None, unit: str | None) -> Quantity:
    if isinstance(value, str):
        return Quantity(value=value)
    return (
        Quantity(value=None, unit=unit, reason=reason) if np.isnan(value) else Quantity(value=float(value), unit=unit)
    )


def _label(cell: Any) -> str:
    if isinstance(cell, pd.Timestamp):
        return str(cell.isoformat()).removesuffix("T00:00:00")
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _days(labels: Sequence[str]) -> Floats:
    """Days on one axis; all NaN unless every label is a date. Years and months alone are evenly spaced."""
    if not all(_ISO.fullmatch(label) for label in labels):
        return np.full(len(labels), np.nan)
    stamps = pd.to_datetime(list(labels), format="ISO8601", utc=True, errors="coerce")
    if stamps.isna().any():
        raise InputError(f"'{labels[stamps.isna().argmax()]}' is not a date.")
    if all(len(label) <= len("2020-01") for label in labels):
        days = (stamps.year + (stamps.month - 1) / 12).to_numpy(dtype=float) * _DAYS_A_YEAR
    else:
        days = ((stamps - stamps.min()) / pd.Timedelta(days=1)).to_numpy(dtype=float)
    if len(np.unique(days)) < len(days):
        raise InputError(f"Two of {listing(labels)} stand for the same moment.")
    return np.asarray(days)


def _plain_order(labels: Sequence[str], cells: pd.Series) -> np.ndarray:
    """Numbers in order of size; other labels as they stand, between `before` and `after`."""
    if pd.api.types.is_numeric_dtype(cells):
        return np.argsort(cells.to_numpy(dtype=float), kind="stable")
    return np.argsort([(label == "after") - (label == "before") for label in labels], kind="stable")
