"""Which charts a run's figures make."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np

from aftermap.core.display import is_number
from aftermap.core.text import listing
from aftermap.reports.display import amount, label, sentence_case, shown, unit_sign
from aftermap.reports.figures.plots import Chart
from aftermap.reports.maps.themes import PRELIMINARY, credits_of, titled
from aftermap.reports.maps.zone_values import ZoneValues
from aftermap.reports.summary import Summary

TIME_COLUMNS = ("date", "year", "item", "time")
_MOST_BARS, _WHOLE_PCT = 15, 99.5
_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?(?:T.*)?")


def ranking_chart(summary: Summary, zones: ZoneValues | None, *, noun: str = "zone") -> Chart | None:
    """None if no zone has anything."""
    if zones is None or not (ranked := [at for at in zones.worst_first if zones.values[at]]):
        return None
    top, observed = ranked[:_MOST_BARS], zones.observed_pct
    notes = [f"The first {len(top)} of {len(ranked):,} are shown."] * (len(top) < len(ranked))
    if any(observed[at] < _WHOLE_PCT for at in top):
        notes.append(
            f"Ground observed is the share of the whole {noun} that was mapped and could be seen. "
            "What happened in the rest is unknown."
        )
    if zeros := len(zones.worst_first) - len(ranked):
        notes.append(f"{zeros:,} with a figure of 0 {'is' if zeros == 1 else 'are'} left out.")
    if unseen := [name for name, hidden in zip(zones.names, zones.unobserved, strict=True) if hidden]:
        notes.append(f"Not observed, and so not ranked: {listing(unseen, limit=8)}.")
    if zones.elsewhere and zones.unit != "%":
        notes.append(f"In no zone: {amount(zones.elsewhere, zones.unit)}.")
    sign = unit_sign(zones.unit)
    return Chart(
        form="ranking",
        title=titled(f"{zones.heading} by {noun}, highest first", summary),
        subtitle=f"In {sign}" if sign else "",
        unit=zones.unit,
        labels=[zones.names[at] for at in top],
        values=zones.values[top].tolist(),
        remarks=[
            f"{shown(float(observed[at]), '%')}% of its ground observed" * bool(observed[at] < _WHOLE_PCT) for at in top
        ],
        notes=(*notes, PRELIMINARY),
        credits=credits_of(summary),
        stamp="SYNTHETIC" if summary.synthetic else None,
    )


def series_chart(
    summary: Summary, rows: Sequence[Mapping[str, Any]], time: str, column: str, unit: str | None, heading: str
) -> Chart | None:
    """Dates are spaced as in time. Years, and stages such as before and after, are columns."""
    points = [(str(row[time]).rpartition("@")[2], row[column]) for row in rows if row[time] is not None]
    if len(points) < 2 or not any(is_number(value) for _, value in points):
        return None
    days = {text: _day(text) for text, _ in points}
    if dated := all(days.values()):
        points.sort(key=lambda point: days[point[0]])
    spaced = dated and len(set(days.values())) > 1 and any(len(text) > 4 for text in days)
    sign = unit_sign(unit)
    return Chart(
        form="series",
        title=titled(f"{heading} over time", summary),
        subtitle=" ".join(
            [f"In {sign}"] * bool(sign) + ["on the ground observed on every date"] * (column == "observed_km2")
        ),
        unit=unit,
        labels=[sentence_case(text) for text, _ in points],
        values=[value if is_number(value) else np.nan for _, value in points],
        times=[days[text] for text, _ in points] if spaced else None,
        notes=(*["Nothing was observed between the dots."] * spaced, PRELIMINARY),
        credits=credits_of(summary),
        stamp="SYNTHETIC" if summary.synthetic else None,
    )


def series_charts(summary: Summary) -> list[Chart]:
    """One for each table by date or by year."""
    charts = []
    for name, table in summary.tables.items():
        subject, _, period = name.rpartition("_by_")
        if period not in ("date", "year") or not table.rows or not table.units:
            continue
        time = next((each for each in TIME_COLUMNS if each in table.rows[0]), next(iter(table.rows[0])))
        column = "observed_km2" if "observed_km2" in table.units else next(iter(table.units))
        heading = label("affected_area_km2" if subject == "area" else subject, summary.hazard)
        charts.append(series_chart(summary, table.rows, time, column, table.units[column], heading))
    return [chart for chart in charts if chart]


def _day(text: str) -> int:
    """0 for what is not a date."""
    found = _DATE.fullmatch(text)
    try:
        return date(*(int(part or 1) for part in found.groups())).toordinal() if found else 0
    except ValueError:
        return 0
