"""Adding columns to a layer's rows without losing its own."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from aftermap.layers.cards import Card, Column
from aftermap.layers.table import Table

Rows = TypeVar("Rows", bound=Table)
_COUNTED_ROLES = ("buildings", "facilities", "shelters", "places")


def noun_of(role: str | None) -> str:
    """The unit in which features of a role are counted."""
    return role if role in _COUNTED_ROLES else "features"


def with_columns(table: Rows, added: Mapping[str, Any], units: Mapping[str, str], *, measure: str) -> Rows:
    """A column of the table that has one of the new names moves to `source_<name>`."""
    names = _moved(list(table.rows.columns), added)
    return replace(
        table,
        rows=table.rows.rename(columns=names).assign(**added),
        units={names.get(name, name): unit for name, unit in table.units.items()} | dict(units),
        measure=measure,
        assumptions=(),
        warnings=(),
    )


def card_with_columns(card: Card, added: Mapping[str, Column], *, measure: str) -> Card:
    """What `with_columns` gives."""
    names = _moved(card.columns, added)
    own = {names.get(name, name): column for name, column in card.columns.items()}
    return replace(card, columns=own | dict(added), measure=measure, labels=None)


def _moved(own: Collection[str], added: Collection[str]) -> dict[str, str]:
    names = {name: name for name in added if name in own}
    for name in names:
        while names[name] in own:
            names[name] = f"source_{names[name]}"
    return names
