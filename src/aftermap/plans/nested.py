"""A JSON result as a value. References reach into it to any depth, though its shape is known only once it exists."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from aftermap.core.text import suggest
from aftermap.layers.cards import Card
from aftermap.layers.values import Quantity
from aftermap.plans.tool import Mistake


class OpenCard(Card):
    """Of a figure that may have any part."""

    @classmethod
    def of(cls, keys: Iterable[str] = ()) -> "OpenCard":
        return cls(kind=Quantity.kind, fields={key: cls(kind=Quantity.kind) for key in keys})


@dataclass(frozen=True, kw_only=True, eq=False)
class Nested(Quantity):
    @property
    def fields(self) -> dict[str, "Nested"]:
        return {key: Nested(value=each) for key, each in self.value.items()} if isinstance(self.value, dict) else {}

    def card(self) -> Card:
        return OpenCard.of(self.fields)

    def part(self, name: str, reference: str) -> "Nested":
        """An object's key, a list's position from 0, or that key of each object in a list. Raises Mistake."""
        return Nested(value=_part(self.value, name, reference))


def _part(value: Any, name: str, reference: str) -> Any:
    if isinstance(value, dict):
        if name not in value:
            raise Mistake(f"{reference} has no '{name}'. {suggest(name, value)}")
        return value[name]
    if not isinstance(value, list):
        raise Mistake(f"{reference} is a single value, and has no '{name}'.")
    if not name.removeprefix("-").isdecimal():
        return [_part(each, name, reference) for each in value]
    if not -len(value) <= int(name) < len(value):
        raise Mistake(f"{reference} has {len(value)} items, counted from 0.")
    return value[int(name)]
