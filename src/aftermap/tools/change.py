"""Tools that compare dates and sources."""

from typing import Annotated, Any

from pydantic import Field

from aftermap.core.errors import NotApplicableError
from aftermap.core.text import listing
from aftermap.impact.change import DATE_UNITS, FIGURE_UNITS, PAIR_UNITS, compare
from aftermap.layers.cards import Card, Column
from aftermap.layers.table import Table
from aftermap.layers.values import Record
from aftermap.plans.tool import Mistake, Takes, tool
from aftermap.spatial.footprint import Footprint
from aftermap.tables.conditions import find_column
from aftermap.tables.trend import Extreme, figure_units, row_units, trend_of

_TIME_COLUMNS = ("date", "item", "year", "time")


def _figures(units: dict[str, str | None]) -> dict[str, Card]:
    return {name: Card(kind="figure", unit=unit) for name, unit in units.items()}


def _table(texts: tuple[str, ...], units: dict[str, Any], measure: str) -> Card:
    numbers = {name: Column("number", unit) for name, unit in units.items()}
    return Card(kind="table", columns=dict.fromkeys(texts, Column("text")) | numbers, measure=measure)


def _foresee_comparison(footprints: list[Card]) -> Card:
    # A series that is yet to be computed has one stand-in, without a name or a date.
    if not footprints or (len(footprints) == 1 and footprints[0].date):
        raise NotApplicableError("A comparison needs two footprints. Date their layers with --layer ROLE@DATE=PATH.")
    parts = {"new": footprints[-1], "persistent": footprints[-1], "receded": footprints[0]}
    tables = {
        "by_date": _table(("date", "name"), DATE_UNITS, "observed_km2"),
        "pairs": _table(("first", "second"), PAIR_UNITS, "iou"),
    }
    return Card(kind="record", fields=_figures(FIGURE_UNITS) | parts | tables)


@tool(foresee=_foresee_comparison)
def compare_footprints(
    footprints: Annotated[list[Footprint], Takes("Two or more: dates in order, or sources with the reference first.")],
) -> Record:
    """Change between dates, or agreement between sources, on ground that all observed (`observed_km2`). From first to
    last: `first_km2`, `last_km2`, `new_km2`, `persistent_km2`, `receded_km2`, `change_km2`, `iou`, `unconfirmed_pct`
    (false alarms of the last) and `missed_pct`; the footprints `new`, `persistent` and `receded`, for `exposure`; and
    the tables `by_date` and `pairs`."""
    if len(footprints) < 2:
        raise NotApplicableError("A comparison needs two footprints or more.")
    return compare(footprints)


def _trend_columns(table: Card, column: str | None, time: str | None) -> tuple[str, str]:
    time = time or next((name for name in _TIME_COLUMNS if name in table.columns), None)
    if time is None:
        raise Mistake(f"say which column holds the `time`. Choose from: {listing(table.columns, joiner='or')}.")
    find_column(time, table.columns)
    numbers = [name for name, each in table.columns.items() if each.type == "number" and name != time]
    column = column or table.measure or (numbers[0] if len(numbers) == 1 else None)
    if column is None or find_column(column, table.columns).type != "number":
        raise Mistake(f"`column` must name a column of numbers. Choose from: {listing(numbers, joiner='or')}.")
    return column, time


def _foresee_trend(table: Card, column: str | None, time: str | None, **_: Any) -> Card:
    unit = table.columns[_trend_columns(table, column, time)[0]].unit
    return Card(
        kind="record", fields=_figures(figure_units(unit)) | {"rows": _table(("date",), row_units(unit), "value")}
    )


@tool(foresee=_foresee_trend)
def trend(
    table: Annotated[Table, Takes("A row for each date, such as the result of a `for_each` step.")],
    column: Annotated[str | None, Field(description="The figure to follow. By default, the table's measure.")] = None,
    time: Annotated[str | None, Field(description="The column of dates. By default date, item, year or time.")] = None,
    recovery_from: Annotated[
        Extreme, Field(description="What recovery starts from. auto: whichever is further from the baseline.")
    ] = "auto",
    baseline: Annotated[
        float | None, Field(description="The normal level, in the column's unit. By default, the first value.")
    ] = None,
) -> Record:
    """The course of a figure over time. Gives `peak` and `peak_date`, `low` and `low_date`, `first`, `last`, `change`,
    `rate_per_day`, `rate_per_year`, `largest_rise` (`rise_from`, `rise_to`), `largest_fall` (`fall_from`, `fall_to`),
    `recovery_pct`, and `rows` with each step."""
    column, time = _trend_columns(table.card(), column, time)
    return trend_of(table, column=column, time=time, extreme=recovery_from, baseline=baseline)
