"""A step that runs for each item of a list.

Its result is a table of `item` and a column for each figure, and also a series that later steps can go through.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from aftermap.core.files import hash_json
from aftermap.core.limits import how_to_raise, limit
from aftermap.layers.cards import Card, Column
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Quantity, Record, Value
from aftermap.plans.nested import Nested
from aftermap.plans.references import is_reference, unescape
from aftermap.plans.scope import ITEM, Handle, Scope
from aftermap.plans.tool import Mistake


def items_of(given: str | list[Any], scope: Scope) -> list[tuple[Any, Handle]]:
    """Each item's label and handle. Before the list is computed, one stand-in."""
    if isinstance(given, str) and given[1:] in scope.parameters:
        given = scope.parameters[given[1:]]
    if isinstance(given, list):
        items = [_listed(item, scope) for item in given]
    elif not is_reference(given) or (source := scope.follow(given.removesuffix("?"))) is None:
        raise Mistake("`for_each` takes a list, or a reference to a list or to features.")
    elif source.members is not None:
        items = [*source.members]
    elif source.card.kind not in ("figure", "features"):
        raise Mistake(f"`for_each` cannot go through a {source.card.kind}. Refer to one of its columns or lists.")
    elif isinstance(layer := source.value, Features) and len(layer) <= limit("for_each_items"):
        items = [
            (label, _item(replace(layer, rows=layer.rows.iloc[[n]].reset_index(drop=True)), [source.hash, n]))
            for n, label in enumerate(layer.labels())
        ]
    elif isinstance(figure := source.value, Quantity):
        values = figure.value if isinstance(figure.value, list) else [] if figure.value is None else [figure.value]
        items = [(value, _item(Quantity(value=value, unit=figure.unit), [value, figure.unit])) for value in values]
    elif source.value is None:
        return [(None, Handle(f"${ITEM}", foreseen=source.card))]
    else:
        raise _too_many()
    if len(items) > limit("for_each_items"):
        raise _too_many()
    return items


def _too_many() -> Mistake:
    name = "for_each_items"
    return Mistake(f"`for_each` takes at most {limit(name):,} items. Filter them first. {how_to_raise(name)}")


def foresee_table(result: Card) -> Card:
    figures = {"value": result} if result.kind == "figure" and not result.fields else result.fields
    columns = {name: Column("number", card.unit) for name, card in figures.items() if card.kind == "figure"}
    return Card(
        kind="table", columns={ITEM: Column("text"), **columns}, measure="value" if "value" in columns else None
    )


def gather_table(labels: list[Any], results: list[Value]) -> Table:
    figures = [{name: f for name, f in _fields(r).items() if isinstance(f, Quantity)} for r in results]
    cells = [{name: figure.value for name, figure in each.items()} for each in figures]
    rows = pd.DataFrame(cells, index=range(len(cells)))
    rows = rows.astype({name: float for name in rows if rows[name].isna().all()})
    rows.insert(0, ITEM, [str(label) for label in labels])
    return Table(
        rows=rows,
        units={name: figure.unit for name, figure in figures[0].items() if figure.unit},
        measure="value" if "value" in rows else None,
        assumptions=tuple(dict.fromkeys(note for result in results for note in result.assumptions)),
        warnings=tuple(dict.fromkeys(note for result in results for note in result.warnings)),
    )


def _fields(result: Value) -> Mapping[str, Value]:
    if isinstance(result, Record) or (isinstance(result, Nested) and result.fields):
        return result.fields
    return {"value": result}


def _listed(item: Any, scope: Scope) -> tuple[Any, Handle]:
    if is_reference(item) and (handle := scope.follow(item.removesuffix("?"))):
        return item, handle
    value = unescape(item) if isinstance(item, str) else item
    return value, _item(Quantity(value=value), value)


def _item(value: Value, identity: Any) -> Handle:
    return Handle(f"${ITEM}", value, hash=hash_json(identity))
