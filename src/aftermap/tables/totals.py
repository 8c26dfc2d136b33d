"""Totals of a table, whole or in groups. What was not observed is never passed off as none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.core.display import show
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import counted, listing
from aftermap.core.units import conversion
from aftermap.layers.cards import Card
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Quantity
from aftermap.spatial.footprint import STATES
from aftermap.spatial.polygons import grouped
from aftermap.spatial.zones import OUTSIDE, UNLOCATED
from aftermap.tables.conditions import Condition, find_column, matching

How: TypeAlias = Literal["sum", "count", "share", "mean", "median", "std", "min", "max", "any", "list"]
Rows = TypeVar("Rows", bound=Table)
_STATISTICS: dict[str, Any] = {"min": np.min, "max": np.max, "median": np.median, "std": partial(np.std, ddof=1)}
_NOT_COUNTED = "The population layer has no count of people there."
_NOT_OBSERVED = "None of it was observed, so it cannot be told."


@dataclass(frozen=True)
class Total:
    """What is computed from the chosen rows. `factor` takes the column's unit to `unit`."""

    how: How
    column: str | None
    weight: str | None
    unit: str | None
    factor: float

    @classmethod
    def of(cls, card: Card, how: How, column: str | None, weight: str | None, unit: str | None) -> "Total":
        """Raises InputError if the table cannot give it."""
        if how == "list" and column is None and "name" not in card.columns:
            raise InputError(f"say which `column` to list. Choose from: {listing(card.columns, joiner='or')}.")
        column = None if how == "count" else column or ("name" if how == "list" else card.measure)
        if column is None and how in ("mean", "median", "std", "min", "max"):
            raise InputError(f"say which `column` to take the {how} of.")
        for name in filter(None, (weight, None if how == "list" else column)):
            if find_column(name, card.columns).type != "number":
                raise InputError(f"'{name}' does not hold numbers. Use how='count' or how='list', or another column.")
        if weight and how != "mean":
            raise InputError("`weight` applies only to how='mean'.")
        own = find_column(column, card.columns).unit if column else None
        own = {"share": "%", "any": None}.get(how, own)
        return cls(how, column, weight, unit or own, conversion(own, unit) if unit else 1)

    def compute(self, rows: pd.DataFrame, chosen: Bools, measure: str | None) -> tuple[Any, str | None]:
        """The value, or None and the reason."""
        if self.how == "list":
            cells = rows[self.column][chosen].dropna().tolist()
            return [cell * self.factor for cell in cells] if self.factor != 1 else cells, None
        return self.computer(rows, chosen, measure)(slice(None))

    def computer(
        self, rows: pd.DataFrame, chosen: Bools, measure: str | None
    ) -> Callable[[Ints | slice], tuple[Any, str | None]]:
        """As `compute` of numbers, for any group of the rows."""
        ones = np.ones(len(rows))
        amounts = rows[self.column].to_numpy(dtype=float, na_value=np.nan) if self.column else ones
        weights = rows[self.weight].to_numpy(dtype=float, na_value=0) if self.weight else ones
        whole_numbers = self.factor == 1 and (not self.column or pd.api.types.is_integer_dtype(rows[self.column]))
        return lambda group: self._of(amounts[group], weights[group], chosen[group], measure, whole_numbers)

    def _of(
        self, amounts: Floats, weights: Floats, chosen: Bools, measure: str | None, whole_numbers: bool
    ) -> tuple[Any, str | None]:
        counted_rows = amounts if self.how == "share" else amounts[chosen]
        if self.how in ("sum", "share") and self.column == measure and np.isnan(counted_rows).any():
            if measure != "people":
                return None, "Part of the total is unknown. For ground, give an `area` layer to say where it ends."
            # Those who were counted are worth a figure, with the layer's warning. A zero would mislead.
            if np.isnan(amounts[chosen]).any() and not np.nansum(amounts[chosen]):
                return None, _NOT_COUNTED
        known = chosen & ~np.isnan(amounts)
        if self.how == "any":
            return bool((amounts[known] > 0).any()), None
        if self.how == "share":
            whole = np.nansum(amounts)
            return (100 * amounts[known].sum() / whole * self.factor, None) if whole else (None, "The whole is zero.")
        if self.how in ("sum", "count") and (known.any() or not chosen.any()):
            total = amounts[known].sum() * self.factor
            return int(total) if whole_numbers else float(total), None
        weights = weights[known]
        if not weights.sum():
            return None, f"No row that meets the conditions has a value of '{self.column}'."
        if self.how == "mean":
            return float(np.average(amounts[known], weights=weights) * self.factor), None
        if self.how == "std" and known.sum() < 2:
            return None, "A standard deviation needs two values."
        return float(_STATISTICS[self.how](amounts[known]) * self.factor), None


def keep_rows(table: Rows, where: Sequence[Condition]) -> Rows:
    selection = _Selection.of(table, where)
    if selection.blind(np.arange(len(table))):
        raise NotApplicableError(_NOT_OBSERVED)
    return table.taking(np.flatnonzero(selection.chosen)).changed(assumptions=(), warnings=selection.warnings(table))


def total_of(table: Table, total: Total, where: Sequence[Condition] = ()) -> Quantity:
    if total.how not in ("sum", "share", "any", "list") and not any(each.column == "zone" for each in where):
        table = _zones_alone(table)
    selection = _Selection.of(table, where)
    if selection.blind(np.arange(len(table))):
        return Quantity(value=None, unit=total.unit, reason=_NOT_OBSERVED)
    if _only_unknown_zones(table, where):
        return Quantity(value=None, unit=total.unit, reason=_NOT_COUNTED)
    value, reason = total.compute(table.only(total.column, total.weight), selection.chosen, table.measure)
    if value is False and selection.hidden.any():
        value, reason = None, "None was found where the ground was observed, but some were not observed."
    warnings = selection.warnings(table) + _empty_cells(table, total, selection.chosen)
    return Quantity(
        value=float(value) if isinstance(value, np.floating) else value,
        unit=total.unit,
        reason=reason,
        warnings=warnings,
    )


def _only_unknown_zones(table: Table, where: Sequence[Condition]) -> bool:
    if not table.unknown_zones or "zone" not in table.header:
        return False
    zones = pd.Series(table.header["zone"].cat.categories, dtype=table.header["zone"].dtype, name="zone")
    meant = zones[matching(Table(rows=zones.to_frame()), [each for each in where if each.column == "zone"])]
    return bool(len(meant) and meant.isin(table.unknown_zones).all())


def _zones_alone(table: Table) -> Table:
    """A table by zone ends with what lies in no zone. That belongs in a sum, but not in a count or mean of zones."""
    if isinstance(table, Features) or not {"zone", "name", "code"} <= set(table.header):
        return table
    return replace(table, rows=table.rows[~table.rows["zone"].isin([OUTSIDE, UNLOCATED])].reset_index(drop=True))


def totals_by(table: Table, by: Sequence[str], total: Total, where: Sequence[Condition] = ()) -> Table:
    """A row for each group, with its total in `value`. A class with no rows has a sum of zero."""
    selection = _Selection.of(table, where)
    keys = table.only(*by)[list(by)]
    group = keys.groupby(list(by), observed=True, dropna=False, sort=True).ngroup().to_numpy()
    members = grouped(group)
    rows = keys.iloc[[indices[0] for indices in members]].reset_index(drop=True)
    if len(by) == 1 and isinstance(keys[by[0]].dtype, pd.CategoricalDtype):
        empty = keys[by[0]].cat.categories.difference(rows[by[0]].dropna().astype(str), sort=False)
        rows = pd.concat(
            [rows, pd.DataFrame({by[0]: pd.Categorical(empty, dtype=keys[by[0]].dtype)})], ignore_index=True
        )
        members += [np.empty(0, dtype=int)] * len(empty)
    compute = total.computer(table.only(total.column, total.weight), selection.chosen, table.measure)
    may_be_blind = selection.hidden.any()
    values = [None if may_be_blind and selection.blind(each) else compute(each)[0] for each in members]
    rows["value"] = pd.array(values, dtype="boolean") if total.how == "any" else np.array(values, dtype=float)
    if table.unknown_zones and "zone" in by:
        rows["value"] = rows["value"].mask(rows["zone"].isin(table.unknown_zones))
    # Rows without a class are worth a group only if some of them were chosen.
    wanted = rows[list(by)].notna().all(axis=1).to_numpy()
    wanted = wanted | (np.bincount(group[selection.chosen], minlength=len(rows)) > 0)
    wanted &= matching(Table(rows=rows, units=table.units), [each for each in where if each.column in by])
    units = {name: table.units[name] for name in by if name in table.units} | (
        {"value": total.unit} if total.unit else {}
    )
    return Table(
        rows=rows[wanted].sort_values(list(by), kind="stable").reset_index(drop=True),
        units=units,
        measure="value",
        warnings=selection.warnings(table) + _empty_cells(table, total, selection.chosen),
    )


@dataclass(frozen=True, eq=False)
class _Selection:
    chosen: Bools
    # Rows that might have been chosen had they been observed, and rows that were judged on observed ground.
    hidden: Bools
    seen: Bools

    @classmethod
    def of(cls, table: Table, where: Sequence[Condition]) -> "_Selection":
        chosen = matching(table, where)
        state = table.columns().get("state")
        by_state = [condition for condition in where if condition.column in ("state", "band")]
        if state is None or state.levels != STATES or not by_state:
            return cls(chosen, np.zeros_like(chosen), chosen)
        candidates = matching(table, [condition for condition in where if condition not in by_state])
        if table.measure:
            candidates &= (table.column(table.measure) != 0).to_numpy(dtype=bool)
        unobserved = (table.column("state") == "unobserved").to_numpy()
        return cls(chosen, candidates & unobserved & ~chosen, candidates & ~unobserved)

    def blind(self, rows: np.ndarray) -> bool:
        return bool(self.hidden[rows].any() and not self.seen[rows].any())

    def warnings(self, table: Table) -> tuple[str, ...]:
        if not self.hidden.any():
            return ()
        amount = table.column(table.measure)[self.hidden].sum() if table.measure else self.hidden.sum()
        return (unobserved_warning(float(amount), table.units.get(table.measure or "")),)


def unobserved_warning(amount: float, unit: str | None) -> str:
    return f"Not observed, and so counted neither as affected nor as safe: {show(amount, unit)}."


def _empty_cells(table: Table, total: Total, chosen: Bools) -> tuple[str, ...]:
    if total.column in (None, table.measure) or not (
        empty := int(table.column(str(total.column))[chosen].isna().sum())
    ):
        return ()
    return (f"Left out for having no '{total.column}': {counted(empty, 'row')} of {int(chosen.sum()):,}.",)
