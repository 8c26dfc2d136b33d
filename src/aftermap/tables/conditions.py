"""Conditions on the rows of a table."""

import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from aftermap.core.arrays import Bools
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import fold, listing, suggest
from aftermap.core.units import conversion, split_amount
from aftermap.layers.cards import Column
from aftermap.layers.table import Table
from aftermap.plans.references import NOT_YET_KNOWN

_ORDERINGS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_DATE = re.compile(r"[12]\d{3}(-\d\d){0,2}")
_Scalar = bool | int | float | str


class Condition(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    column: str
    op: Literal["=", "!=", ">", ">=", "<", "<=", "contains"] = "="
    value: _Scalar | list[_Scalar] | None = Field(
        description="A class name, text, number or amount such as '800 m'. With = and !=, also a list, or null for "
        "an empty cell."
    )

    @property
    def values(self) -> list[_Scalar | None]:
        return [*self.value] if isinstance(self.value, list) else [self.value]


def from_shorthand(where: Any) -> Any:
    """Accept `{"state": "affected", "minutes": {">": 30}}` for a list of conditions."""
    if not isinstance(where, dict):
        return where
    if "column" in where and "value" in where:
        return [where]
    return [
        {"column": column, "op": op, "value": value}
        for column, test in where.items()
        for op, value in (test.items() if isinstance(test, dict) else [("=", test)])
    ]


def find_column(name: str, columns: Mapping[str, Column]) -> Column:
    if name not in columns:
        raise InputError(f"there is no column '{name}'. {suggest(name, columns)}")
    return columns[name]


def check_conditions(where: Sequence[Condition], columns: Mapping[str, Column]) -> None:
    for condition in where:
        name, column = condition.column, find_column(condition.column, columns)
        if condition.op not in ("=", "!=") and (condition.value is None or isinstance(condition.value, list)):
            raise InputError(f"'{condition.op}' on '{name}' takes one value.")
        if condition.op in _ORDERINGS and not (
            column.type == "number" or column.ordered or _by_date(condition, column)
        ):
            raise InputError(f"'{name}' has no order, so '{condition.op}' does not apply. Use = or !=.")
        if condition.op == "contains" and column.type != "text":
            raise InputError(f"'{name}' is not text, so 'contains' does not apply.")
        for value in condition.values:
            if value is None or value == NOT_YET_KNOWN or condition.op == "contains":
                continue
            if _comparable(value, name, column) is None:
                raise InputError(f"'{value}' is not a class of '{name}'. {suggest(str(value), column.levels or ())}")


def matching(table: Table, where: Sequence[Condition]) -> Bools:
    """Rows that meet every condition. An empty cell meets only `= null` and `!=` something."""
    columns = table.columns()
    chosen = np.ones(len(table), dtype=bool)
    for condition in where:
        column = find_column(condition.column, columns)
        chosen &= _meets(table.only(condition.column), condition, column)
    return chosen


def _meets(rows: pd.DataFrame, condition: Condition, column: Column) -> Bools:
    cells = rows[condition.column]
    if column.type != "text" or cells.dtype == object:
        return _cells_meet(cells, condition, column)
    # Text is compared in Python, so each distinct value is judged once.
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return _cells_meet(pd.Series(distinct), condition, column)[codes]


def _cells_meet(cells: pd.Series, condition: Condition, column: Column) -> Bools:
    if condition.op == "contains":
        wanted = fold(str(condition.value))
        return np.array([not pd.isna(cell) and wanted in fold(str(cell)) for cell in cells], dtype=bool)
    if _by_date(condition, column):
        return _in_period(cells, condition)
    given = [value for value in condition.values if value is not None]
    values = [_comparable(value, condition.column, column) for value in given]
    if condition.op != "!=" and None in values:
        absent = listing(f"'{text}'" for text, value in zip(given, values, strict=True) if value is None)
        raise NotApplicableError(
            f"Nothing is known of the {condition.column} {absent}: it is outside what was assessed."
        )
    if condition.op in _ORDERINGS:
        return _ORDERINGS[condition.op](cells, values[0]).to_numpy(dtype=bool, na_value=False)
    if column.type == "text" and column.levels is None:
        cells = cells.map(lambda cell: fold(str(cell)), na_action="ignore")
    equal = cells.isin([value for value in values if value is not None]) | (cells.isna() & (None in condition.values))
    return equal.to_numpy(dtype=bool) == (condition.op == "=")


def _by_date(condition: Condition, column: Column) -> bool:
    plain_text = column.type == "text" and not column.ordered and column.levels is None
    return plain_text and condition.op in _ORDERINGS and _DATE.fullmatch(str(condition.value)) is not None


def _in_period(cells: pd.Series, condition: Condition) -> Bools:
    """Cells are cut to the precision of the limit, so that 2019-06-01 is `<= 2019`."""
    limit = str(condition.value)
    dates = [None if pd.isna(cell) else str(cell)[: len(limit)] for cell in cells]
    for date in dates:
        if date is not None and (not _DATE.fullmatch(date) or (date != limit and limit.startswith(date))):
            raise InputError(f"'{condition.column}' holds '{date}', which cannot be placed before or after {limit}.")
    return np.array([date is not None and _ORDERINGS[condition.op](date, limit) for date in dates], dtype=bool)


def _comparable(value: _Scalar, name: str, column: Column) -> Any:
    """The value as the column holds it; None if it is not one of its classes."""
    if column.type == "boolean":
        if not isinstance(value, bool):
            raise InputError(f"'{name}' holds true or false, not '{value}'.")
        return value
    if column.type == "number":
        amount = split_amount(value) if isinstance(value, str) else None if isinstance(value, bool) else (value, None)
        if amount is None:
            raise InputError(f"'{name}' holds numbers, not '{value}'.")
        return amount[0] * conversion(amount[1], column.unit) if amount[1] else amount[0]
    if column.levels is None:
        return fold(str(value))
    alike = [level for level in column.levels if fold(level) == fold(str(value))]
    return value if value in column.levels else alike[0] if len(alike) == 1 else None
