"""Tools that calculate with figures and columns."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, TypeAlias

import numpy as np
import pandas as pd
from pydantic import Field

from aftermap.core.errors import InputError
from aftermap.core.units import Unit, split_amount
from aftermap.layers.cards import Card, Column
from aftermap.layers.table import Table
from aftermap.layers.values import Quantity
from aftermap.plans.references import NAME
from aftermap.plans.tool import Mistake, Takes, tool
from aftermap.tables.expressions import Amount, evaluate
from aftermap.tools.parameters import ResultUnit

_Expression: TypeAlias = Annotated[
    str,
    Field(
        description="Names, numbers and quoted amounts joined by + - * /, a comparison, and, or, min, max, abs, ceil "
        "and floor. For example: people * '15 L/people/day' * '7 day'."
    ),
]
_Figures: TypeAlias = Annotated[dict[str, Quantity], Takes("The figures that the expression names.")]
_Constants: TypeAlias = Annotated[
    dict[str, Annotated[float, Field(allow_inf_nan=False)] | str],
    Field(description="Numbers, or amounts such as '0.5 ha', that the expression names: a plan's parameters."),
]


def _named(figures: Mapping[str, Amount], constants: Mapping[str, float | str]) -> dict[str, Amount]:
    named = dict(figures)
    for name, given in constants.items():
        if (amount := split_amount(given) if isinstance(given, str) else (given, None)) is None:
            raise Mistake(f"the constant '{name}' must be a number or an amount. A figure belongs in `values`.")
        if name in named:
            raise Mistake(f"'{name}' is already a figure or a column. Give the constant another name.")
        named[name] = Amount(np.float64(amount[0]), Unit.parse(amount[1]))
    return named


def _unknown(units: Mapping[str, str | None]) -> dict[str, Amount]:
    return {name: Amount(np.float64("nan"), Unit.parse(unit)) for name, unit in units.items()}


def _amounts(values: Mapping[str, Quantity]) -> dict[str, Amount]:
    for name, figure in values.items():
        if not isinstance(figure.value, int | float | None):
            raise InputError(f"'{name}' is not one number, so it cannot be calculated with.")
    return {name: Amount(np.float64(figure.value), Unit.parse(figure.unit)) for name, figure in values.items()}


def _foresee_calculation(expression: str, values: Mapping[str, Card], unit: str | None, constants: _Constants) -> Card:
    result = evaluate(expression, _named(_unknown({name: card.unit for name, card in values.items()}), constants), unit)
    return Card(kind="figure", unit=str(result.unit) or None)


@tool(foresee=_foresee_calculation)
def calculate(
    expression: _Expression, values: _Figures, unit: ResultUnit = None, constants: _Constants = {}
) -> Quantity:
    """Arithmetic or a comparison on earlier figures. Units are carried and converted, or refused if they clash."""
    result = evaluate(expression, _named(_amounts(values), constants), unit)
    if not np.isfinite(result.value):
        reason = next((figure.reason for figure in values.values() if figure.reason), "It would divide by zero.")
        return Quantity(value=None, unit=str(result.unit) or None, reason=reason)
    return Quantity(value=(bool if result.truth else float)(result.value), unit=str(result.unit) or None)


def _foresee_column(
    table: Card, name: str, expression: str, values: Mapping[str, Card], unit: str | None, constants: _Constants
) -> Card:
    if name in table.columns or name == "geometry":
        raise Mistake(f"the table already has a column '{name}'. Choose another `name`.")
    units = {key: column.unit for key, column in table.columns.items() if column.type != "text"}
    result = evaluate(
        expression, _named(_unknown(units | {key: card.unit for key, card in values.items()}), constants), unit
    )
    column = Column("boolean") if result.truth else Column("number", str(result.unit) or None)
    return replace(table, columns={**table.columns, name: column})


@tool(foresee=_foresee_column)
def add_column(
    table: Annotated[Table, Takes("A table or features.")],
    name: Annotated[str, Field(pattern=f"^{NAME}$", description="Of the new column.")],
    expression: _Expression,
    values: _Figures = {},
    unit: ResultUnit = None,
    constants: _Constants = {},
) -> Table:
    """The table with one more column, calculated from its other columns and from earlier figures."""
    columns = {
        key: Amount(table.rows[key].to_numpy(dtype=float, na_value=np.nan), Unit.parse(column.unit))
        for key, column in table.columns().items()
        if column.type != "text"
    }
    result = evaluate(expression, _named(columns | _amounts(values), constants), unit)
    cells = pd.Series(np.broadcast_to(np.where(np.isfinite(result.value), result.value, np.nan), len(table)))
    units = {**table.units, name: str(result.unit)} if str(result.unit) else table.units
    rows = table.rows.assign(**{name: cells.astype("boolean") if result.truth else cells})
    return replace(table, rows=rows, units=units, assumptions=(), warnings=())
