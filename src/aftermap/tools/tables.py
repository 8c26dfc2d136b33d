"""Tools that filter, total and rank rows."""

from dataclasses import replace
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from aftermap.layers.cards import Card, Column
from aftermap.layers.table import Table
from aftermap.layers.values import Quantity, Record
from aftermap.plans.tool import Mistake, Takes, tool
from aftermap.tables.conditions import Condition, check_conditions, find_column, from_shorthand
from aftermap.tables.ranking import rank_rows
from aftermap.tables.totals import How, Total, keep_rows, total_of, totals_by
from aftermap.tools.parameters import ResultUnit, as_list

_Rows: TypeAlias = Annotated[Table, Takes("A table or features, such as the `rows` of an exposure.")]
_Where: TypeAlias = Annotated[
    list[Condition], BeforeValidator(from_shorthand), Field(description="Conditions that a row must all meet.")
]
_Column: TypeAlias = Annotated[str | None, Field(description="By default, the table's own measure.")]
_How: TypeAlias = Annotated[
    How, Field(description="`share` is the sum of the rows that meet `where`, in per cent of the sum of all rows.")
]
_Weight: TypeAlias = Annotated[str | None, Field(description="A column to weight a mean by, such as `people`.")]


def _foresee_filter(table: Card, where: list[Condition]) -> Card:
    check_conditions(where, table.columns)
    # Labels are made distinct among the rows that remain, so they cannot be known yet.
    return replace(table, labels=None)


@tool(foresee=_foresee_filter)
def filter_rows(table: _Rows, where: _Where) -> Table:
    """The rows of a table or feature layer that meet every condition."""
    return keep_rows(table, where)


def _foresee_total(table: Card, where: list[Condition], **total: Any) -> Card:
    check_conditions(where, table.columns)
    return Card(kind="figure", unit=Total.of(table, **total).unit)


@tool(foresee=_foresee_total)
def total(
    table: _Rows,
    how: _How = "sum",
    column: _Column = None,
    where: _Where = [],
    weight: _Weight = None,
    unit: ResultUnit = None,
) -> Quantity:
    """One figure from the rows that meet the conditions: a sum, count, share, mean, median, sample standard
    deviation, least or greatest value, whether there is any, or a list of names."""
    return total_of(table, Total.of(table.card(), how, column, weight, unit), where)


def _foresee_group(table: Card, by: list[str], where: list[Condition], **total: Any) -> Card:
    if total["how"] == "list":
        raise Mistake("groups cannot be listed. Use filter_rows and then total with how='list'.")
    if len(set(by)) < len(by) or "value" in by:
        raise Mistake("`by` must name each column once, and cannot be 'value'.")
    unit = _foresee_total(table, where, **total).unit
    value = Column("boolean") if total["how"] == "any" else Column("number", unit)
    return Card(
        kind="table",
        columns={name: find_column(name, table.columns) for name in by} | {"value": value},
        measure="value",
    )


@tool(foresee=_foresee_group)
def group(
    table: _Rows,
    by: Annotated[list[str], BeforeValidator(as_list), Field(min_length=1, description="Such as zone, band or kind.")],
    how: _How = "sum",
    column: _Column = None,
    where: _Where = [],
    weight: _Weight = None,
    unit: ResultUnit = None,
) -> Table:
    """As `total`, for each group of rows: a table of the `by` columns and `value`."""
    return totals_by(table, by, Total.of(table.card(), how, column, weight, unit), where)


def _rank_columns(table: Card, by: str | None, label: str | None) -> tuple[str, str | None]:
    by = by or table.measure
    if by is None or find_column(by, table.columns).type != "number":
        raise Mistake("`by` must name a column of numbers.")
    if label:
        find_column(label, table.columns)
    elif table.kind == "table":
        label = next((name for name in table.columns if name != by), None)
    return by, label


def _foresee_rank(table: Card, by: str | None, label: str | None, **_: Any) -> Card:
    names, values = (
        Card(kind="figure"),
        Card(kind="figure", unit=table.columns[_rank_columns(table, by, label)[0]].unit),
    )
    rows = replace(table, labels=None)
    return Card(
        kind="record", fields={"first": names, "first_value": values, "names": names, "values": values, "rows": rows}
    )


@tool(foresee=_foresee_rank)
def rank(
    table: _Rows,
    by: _Column = None,
    order: Annotated[Literal["highest", "lowest"], Field(description="Which comes first.")] = "highest",
    top: Annotated[int | None, Field(ge=1, description="How many to keep; those tied at the cut stay too.")] = None,
    label: Annotated[str | None, Field(description="The column that names a row.")] = None,
) -> Record:
    """Rows in order of a column. Gives `first` (a name, or several if tied), `first_value`, `names`, `values` and
    `rows`."""
    by, label = _rank_columns(table.card(), by, label)
    return rank_rows(table, by=by, label=label, top=top, lowest_first=order == "lowest")
