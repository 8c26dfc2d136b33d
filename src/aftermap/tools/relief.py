"""Tools that work out needs, priorities and shares of a supply."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, TypeVar

import numpy as np
import pandas as pd
from pydantic import Field

from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.units import UnitError, conversion, split_amount
from aftermap.impact.response.needs import NEEDS, SPHERE, Standards, needs_of
from aftermap.impact.response.priorities import SCORE_COLUMNS, Scaling, criteria_of, priorities_of
from aftermap.impact.response.supplies import Method, allocation_of
from aftermap.layers.cards import Card, Column, record_card
from aftermap.layers.table import Table
from aftermap.layers.values import Quantity, Record
from aftermap.plans.tool import Mistake, Setting, Takes, tool
from aftermap.tables.conditions import find_column
from aftermap.tools.parameters import Amount, Positive, one_number, with_numbers

_Rows = TypeVar("_Rows", Card, Table)
_SPHERE = Setting("The Sphere Handbook (2018), minimum standards.")
_TEXT, _NUMBER = Column("text"), Column("number")


def _numbers(table: Card, column: str | None, argument: str) -> tuple[str, str | None]:
    """The column, by default the table's measure, and its unit."""
    column = column or table.measure
    if column is None or find_column(column, table.columns).type != "number":
        raise Mistake(f"`{argument}` must name a column of numbers.")
    return column, table.columns[column].unit


def _people_column(table: Card, column: str | None) -> str:
    counts_people = table.measure in table.columns and table.columns[str(table.measure)].unit == "people"
    return _numbers(table, column or ("people" if "people" in table.columns and not counts_people else None), "column")[
        0
    ]


def _foresee_needs(people: Card | float, column: str | None, **_: Any) -> Card:
    rows, unit = Card(kind="table"), None
    if isinstance(people, Card) and people.kind != "figure":
        rows, unit = people, people.columns[_people_column(people, column)].unit
    elif isinstance(people, Card):
        unit = people.unit
    if unit not in (None, "people"):
        raise Mistake(f"`people` is in {unit}, not in people. Work out a number of people with `calculate` first.")
    return record_card(
        {name: unit for name, (_, unit) in NEEDS.items()}, rows=with_numbers(rows, dict(NEEDS.values()), "water_l")
    )


@tool(foresee=_foresee_needs)
def needs(
    people: Annotated[Quantity | Table | Amount, Takes("A number of people, a figure, or a table such as by_zone.")],
    days: Annotated[Positive, Field(description="How long water and food must last.")] = 1,
    column: Annotated[str | None, Field(description="The table's column of people; by default its measure.")] = None,
    share_pct: Annotated[float, Field(ge=0, le=100, description="The share of these people who need support.")] = 100,
    sphere_water_l: Annotated[Positive, Field(description="Litres a person a day."), _SPHERE] = SPHERE.water_l,
    sphere_food_kcal: Annotated[Positive, Field(description="Food a person a day."), _SPHERE] = SPHERE.food_kcal,
    sphere_covered_m2: Annotated[
        Positive, Field(description="Covered space a person; 4.5 to 5.5 in the cold or in towns."), _SPHERE
    ] = SPHERE.covered_m2,
    sphere_camp_m2: Annotated[Positive, Field(description="Camp area a person."), _SPHERE] = SPHERE.camp_m2,
    sphere_people_per_toilet: Annotated[
        Positive, Field(description="How many share a toilet."), _SPHERE
    ] = SPHERE.people_per_toilet,
    sphere_people_per_tap: Annotated[
        Positive, Field(description="How many share a tap."), _SPHERE
    ] = SPHERE.people_per_tap,
) -> Record:
    """What people need by the Sphere standards. Gives `people`, `water` (L), `water_per_day`, `food` (kcal),
    `covered_space` and `camp_area` (m2), `toilets` and `taps`, and `rows` with the same for each row of a table."""
    standards = Standards(
        sphere_water_l,
        sphere_food_kcal,
        sphere_covered_m2,
        sphere_camp_m2,
        sphere_people_per_toilet,
        sphere_people_per_tap,
    )
    if isinstance(people, Table):
        column = _people_column(people.card(), column)
        if (people.rows[column] < 0).any():
            raise InputError(f"{people.title}: '{column}' has values below 0, so it is no number of people.")
        return needs_of(people, column, days=days, share_pct=share_pct, standards=standards)
    figure = people if isinstance(people, Quantity) else Quantity(value=people)
    table = Table(rows=pd.DataFrame({"people": [np.nan if figure.value is None else one_number(figure, "people")]}))
    return needs_of(table, "people", days=days, share_pct=share_pct, standards=standards, reason=figure.reason)


def _named(table: _Rows | None, tables: Mapping[str, _Rows]) -> dict[str, _Rows]:
    if table is None and not tables:
        raise NotApplicableError("There is no table to rank: give `table` or `tables`.")
    return ({} if table is None else {"": table}) | dict(tables)


def _foresee_priorities(
    table: Card | None, tables: Mapping[str, Card], weights: Mapping[str, float] | None, key: str | None, **_: Any
) -> Card:
    cards = _named(table, tables)
    for card in cards.values() if key else ():
        find_column(str(key), card.columns)
    first, units = next(iter(cards.values())), dict[str, str | None].fromkeys(SCORE_COLUMNS)
    for each in criteria_of(cards, weights):
        units |= {each.name: each.unit, f"{each.name}_points": None}
    columns = {"criterion": _TEXT, "urgent_when": _TEXT, "weight": _NUMBER, "weight_pct": Column("number", "%")}
    return record_card(
        dict.fromkeys(("first", "first_score", "names")),
        rows=with_numbers(replace(first, columns={**first.columns, "name": _TEXT}), units, "score"),
        weights=Card(kind="table", columns=columns, measure="weight"),
    )


@tool(foresee=_foresee_priorities)
def prioritise(
    table: Annotated[Table | None, Takes("The zones or features to rank.")] = None,
    tables: Annotated[dict[str, Table], Takes("Or several tables under names of your own, joined row to row.")] = {},
    weights: Annotated[
        dict[str, Annotated[float, Field(allow_inf_nan=False)]] | None,
        Field(
            description="A weight for each criterion: a column, a name in `tables` (its measure), or name.column. "
            "Negative where a low value is urgent. By default, each of `tables` weighs 1."
        ),
    ] = None,
    scaling: Annotated[
        Scaling, Field(description="range: least to greatest is 0 to 1. max: divided by the greatest. none: as is.")
    ] = "range",
    key: Annotated[str | None, Field(description="The column that names rows; by default the zone or name.")] = None,
    top: Annotated[int | None, Field(ge=1, description="How many to keep; those tied at the cut stay too.")] = None,
) -> Record:
    """Rank zones or features on several weighted criteria. Gives `first`, `first_score`, `names`, the table `weights`,
    and `rows` with `rank`, `score`, and each criterion's value and points."""
    named = _named(table, tables)
    criteria = criteria_of({name: each.card() for name, each in named.items()}, weights)
    return priorities_of(named, criteria, scaling=scaling, key=key, top=top)


def _in_unit(given: float | str, unit: str | None, argument: str) -> float:
    if not isinstance(given, str):
        return given
    if (amount := split_amount(given)) is None or not 0 <= amount[0] < np.inf:
        raise Mistake(f"`{argument}` must be 0 or more, as a number or an amount such as '5000 L', not '{given}'.")
    try:
        return amount[0] * (conversion(amount[1], unit) if amount[1] else 1)
    except UnitError as error:
        raise Mistake(
            f"`{argument}`: {error} Work out the need in {amount[1]} with `needs` or `add_column` first."
        ) from error


def _foresee_allocation(
    table: Card,
    supply: float | str,
    demand: str | None,
    method: str,
    priority: str | None,
    minimum: float | str,
    **_: Any,
) -> Card:
    unit = _numbers(table, demand, "demand")[1]
    _in_unit(supply, unit, "supply")
    _in_unit(minimum, unit, "minimum")
    if priority is not None:
        _numbers(table, priority, "priority")
        if method != "priority":
            raise Mistake("`priority` is used only with method='priority'.")
    figures = dict.fromkeys(("need", "allocated", "shortfall", "left_over"), unit) | {"met_pct": "%"}
    return record_card(
        figures, rows=with_numbers(table, {"allocated": unit, "shortfall": unit, "met_pct": "%"}, "allocated")
    )


@tool(foresee=_foresee_allocation)
def allocate(
    table: Annotated[Table, Takes("A row for each recipient, such as the `rows` of needs or prioritise.")],
    supply: Annotated[
        Amount | str, Field(description="An amount such as '50 m3', or a number in the unit of the demand.")
    ],
    demand: Annotated[str | None, Field(description="The column of need; by default the table's measure.")] = None,
    method: Annotated[
        Method, Field(description="In proportion to need, in equal parts, or each in full by priority.")
    ] = "proportional",
    priority: Annotated[
        str | None, Field(description="The column whose highest value is served first; by default, the first row is.")
    ] = None,
    minimum: Annotated[Amount | str, Field(description="What each gets before the rest is shared.")] = 0,
    whole: Annotated[bool, Field(description="Whether only whole units of the demand are given.")] = True,
) -> Record:
    """Share a limited supply, never beyond anyone's need. Gives `need`, `allocated`, `shortfall`, `left_over` and
    `met_pct`, and `rows` with each recipient's `allocated`, `shortfall` and `met_pct`."""
    demand, unit = _numbers(table.card(), demand, "demand")
    return allocation_of(
        table,
        _in_unit(supply, unit, "supply"),
        demand=demand,
        method=method,
        priority=priority,
        minimum=_in_unit(minimum, unit, "minimum"),
        whole=whole,
    )
