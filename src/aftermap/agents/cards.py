"""Layers and results as a model sees them: a short card for each handle, never the data.

Cards are JSON, so that names from users' files are quoted strings and cannot pass for instructions.
"""

import json
from typing import Any

from aftermap.grid.lonlat import lonlat_bounds
from aftermap.layers.cards import Card, Column
from aftermap.layers.event import Event
from aftermap.layers.layer import Layer
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Quantity, Record, Value
from aftermap.plans.nested import Nested

_LISTED, _COLUMNS, _ROWS, _LONGEST_TEXT, _LAYERS = 8, 16, 3, 60, 40


def as_text(card: Any) -> str:
    return json.dumps(card, ensure_ascii=False, separators=(",", ":"))


def layer_cards(event: Event) -> dict[str, dict[str, Any]]:
    """By reference. The dates of one role share a card."""
    cards: dict[str, dict[str, Any]] = {}
    for role in dict.fromkeys(layer.role for layer in event.layers):
        layers = [layer for layer in event.layers if layer.role == role]
        dates = event.dates(role) if role else []
        if role and (len(layers) == 1 or len(dates) == len(layers)):
            latest = next((layer for layer in layers if dates and layer.date == dates[-1]), layers[0])
            cards[f"@{role}"] = _layer_card(latest) | ({"dates": _short(dates, ends=True)} if dates else {})
        else:
            cards |= {f"@{layer.name}": _layer_card(layer) | _present(date=layer.date) for layer in layers}
    # Those with a role first, where there are too many to show.
    return dict(sorted(cards.items(), key=lambda entry: "role" not in entry[1])[:_LAYERS])


def result_card(value: Value) -> Any:
    if isinstance(value, Nested):
        return {_short(key): _short(each.value) for key, each in value.fields.items()} or _short(value.value)
    if isinstance(value, Quantity):
        return _present(unit=value.unit, reason=value.reason) | {"value": _short(value.value)}
    if isinstance(value, Record):
        return {name: _field_card(field) for name, field in value.fields.items()}
    card = _described(value.card())
    if isinstance(value, Table):
        card["count"] = len(value)
        if not isinstance(value, Features):
            card["first_rows"] = _short(Table(rows=value.rows.head(_ROWS)).records())
    return card


def _field_card(value: Value) -> Any:
    if isinstance(value, Quantity):
        return result_card(value)
    if isinstance(value, Table):
        # The other tables of a record repeat the classes of its rows.
        columns = (
            _columns(value.columns()) if value.measure and "state" in value.rows else _short(list(value.columns()))
        )
        return {"kind": value.kind, "count": len(value), "columns": columns}
    return {"kind": value.kind}


def _layer_card(layer: Layer) -> dict[str, Any]:
    card = _described(layer.card())
    card.pop("date", None)
    if isinstance(layer, Table):
        card["count"] = len(layer)
    if isinstance(layer, Raster | Features) and not layer.frame.pixels:
        bounds = layer.grid.bounds() if isinstance(layer, Raster) else lonlat_bounds(layer.geometries)
        card |= _present(extent=bounds and [round(edge, 2) for edge in bounds])
    if isinstance(layer, Features) and layer.role in ("zones", "places") and "name" in layer.rows:
        card["names"] = _short([name for name in layer.texts("name") if name])
    return card | {"origin": _short(layer.title)}


def _described(card: Card) -> dict[str, Any]:
    return _present(
        kind=card.geometry + "s" if card.geometry in ("point", "line", "polygon") else card.kind,
        role=card.role,
        date=card.date,
        unit=card.unit,
        legend=_short(list(card.legend)),
        bands=_short([band for band in card.bands if band]),
        frame=str(card.frame) if card.frame and card.frame.pixels else None,
        columns=_columns(card.columns),
    )


def _columns(columns: Any) -> dict[str, Any]:
    """Classes and measured columns first: they are what steps filter and add up."""

    def shown(column: Column) -> Any:
        return _short(list(column.levels)) if column.levels else column.unit or column.type

    useful = sorted(columns.items(), key=lambda entry: not (entry[1].levels or entry[1].unit or entry[0] == "name"))
    plain = [entry for entry in useful if not entry[0].startswith("source_")]
    return {_short(name): shown(column) for name, column in plain[:_COLUMNS]}


def _short(value: Any, *, ends: bool = False) -> Any:
    if isinstance(value, float):
        return float(f"{value:.6g}")
    if isinstance(value, str):
        text = " ".join("".join(letter if letter.isprintable() else " " for letter in value).split())
        # Chat templates mark turns with angle brackets.
        text = text.replace("<|", "< |").replace("|>", "| >")
        return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "..."
    if isinstance(value, dict):
        return {_short(key): _short(item) for key, item in list(value.items())[:_COLUMNS]}
    if isinstance(value, list):
        items = [_short(item) for item in value[:_LISTED]]
        more = [f"... {len(value) - _LISTED} more", *([_short(value[-1])] if ends else [])]
        return items + more if len(value) > _LISTED else items
    return value


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
