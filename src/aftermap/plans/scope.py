"""What the references of a plan stand for, while it is checked and while it runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from aftermap.core.errors import NotApplicableError
from aftermap.core.files import hash_json
from aftermap.core.text import suggest
from aftermap.layers.cards import Card
from aftermap.layers.event import Event
from aftermap.layers.layer import Layer
from aftermap.layers.table import Table
from aftermap.layers.values import Quantity, Record, Value
from aftermap.layers.vocabulary import ROLES
from aftermap.plans.evidence import InputRecord
from aftermap.plans.inputs import record_input
from aftermap.plans.nested import Nested, OpenCard
from aftermap.plans.references import LayerTarget, StepTarget, parse_reference
from aftermap.plans.tool import Mistake

ITEM = "item"


class Unchecked(Exception):
    """A reference to a step whose own mistake has already been reported."""


@dataclass(eq=False)
class Handle:
    """A layer or a result. Before a plan runs, a result has only the card that was foreseen."""

    reference: str
    value: Value | None = None
    foreseen: Card | None = None
    hash: str = ""
    # Of a series (every date of a layer, or a step run for each item): each label, and its layer or result.
    members: list[tuple[str, "Handle"]] | None = None

    @cached_property
    def card(self) -> Card:
        return self.value.card() if self.value is not None else self.foreseen or Card(kind="unknown")

    def field(self, name: str) -> "Handle":
        """A field of a record, or a column of a table as a list."""
        reference, digest = f"{self.reference}.{name}", hash_json([self.hash, name])
        if isinstance(self.value, Record) and name in self.value.fields:
            return Handle(reference, self.value.fields[name], hash=digest)
        if isinstance(self.value, Nested):
            return Handle(reference, self.value.part(name, self.reference), hash=digest)
        if isinstance(self.card, OpenCard):
            return Handle(reference, foreseen=OpenCard.of())
        if name in self.card.fields:
            return Handle(reference, foreseen=self.card.fields[name])
        if self.members and name not in self.card.columns and name in self.members[0][1].card.fields:
            return series(reference, [(label, member.field(name)) for label, member in self.members])
        if name not in self.card.columns:
            raise Mistake(f"{self.reference} has no '{name}'. {suggest(name, [*self.card.fields, *self.card.columns])}")
        unit = self.card.columns[name].unit
        if not isinstance(self.value, Table):
            return Handle(reference, foreseen=Card(kind="figure", unit=unit))
        cells = [row[name] for row in Table(rows=self.value.only(name)).records()]
        return Handle(reference, Quantity(value=cells, unit=unit), hash=digest)


def series(reference: str, members: list[tuple[str, Handle]]) -> Handle:
    labels = Table(rows=pd.DataFrame({ITEM: pd.array([label for label, _ in members], dtype="str")}))
    return Handle(reference, labels, hash=hash_json([(label, each.hash) for label, each in members]), members=members)


@dataclass(eq=False)
class Scope:
    event: Event
    parameters: Mapping[str, Any]
    # Every step of the plan, to tell one that comes later from one that does not exist.
    step_ids: tuple[str, ...]
    # None for a step with a mistake.
    results: dict[str, Handle | None] = field(default_factory=dict)
    # Step id to the reason it was skipped.
    skipped: dict[str, str] = field(default_factory=dict)
    # The layers that have been referred to, by reference.
    layers: dict[str, tuple[Handle, InputRecord]] = field(default_factory=dict)

    def follow(self, text: str) -> Handle | None:
        """None if an optional reference finds nothing. Raises NotApplicableError if a required one does not."""
        reference, reasons = parse_reference(text), []
        for target in reference.targets:
            try:
                return self._layer(target) if isinstance(target, LayerTarget) else self._result(target)
            except NotApplicableError as absent:
                reasons.append(absent)
        if reference.optional:
            return None
        message = " ".join(dict.fromkeys(map(str, reasons)))
        raise (SkippedError if any(isinstance(each, SkippedError) for each in reasons) else NotApplicableError)(message)

    def _layer(self, target: LayerTarget) -> Handle:
        if target.date == "all":
            if not (dates := self.event.dates(target.key)):
                raise self._absence(LayerTarget(target.key, "DATE"))
            return series(str(target), [(date, self._layer(LayerTarget(target.key, date))) for date in dates])
        if target.date == f"${ITEM}":
            if (item := self.results.get(ITEM)) is None:
                raise Mistake(f"{target} needs `for_each` over dated layers or results.")
            return self._layer(LayerTarget(target.key, item.card.date))
        if (known := self.layers.get(str(target))) is not None:
            return known[0]
        layer = self.event.find(target.key, target.date)
        if layer is None:
            raise self._absence(target)
        record = record_input(layer, self.event)
        self.layers[str(target)] = (Handle(str(target), layer, hash=record.hash), record)
        return self.layers[str(target)][0]

    def _absence(self, target: LayerTarget) -> Exception:
        dated = {None: "", "DATE": " with a date"}.get(target.date, f" dated {target.date}")
        if target.key in ROLES:
            flag = f"{target.key}@{target.date}" if target.date else target.key
            return NotApplicableError(f"There is no {target.key} layer{dated}. Give one with --layer {flag}=PATH.")
        return NotApplicableError(
            f"No layer{dated} has the role or name '{target.key}'. {suggest(target.key, _keys(self.event.layers))}"
        )

    def _result(self, target: StepTarget) -> Handle:
        if target.name in self.skipped:
            raise SkippedError(self.skipped[target.name])
        if target.name not in self.results:
            if target.name in self.step_ids:
                raise Mistake(f"${target.name} is not computed yet. Move that step before this one.")
            layer_hint = f" For the layer, write @{target.name}." if self.event.has(target.name) else ""
            known = [*self.results, *self.parameters]
            raise Mistake(
                f"there is no step or parameter '{target.name}'.{layer_hint or ' ' + suggest(target.name, known)}"
            )
        handle = self.results[target.name]
        if handle is None:
            raise Unchecked
        for name in target.path:
            # Tools leave out the tables that their layers cannot fill, such as by_zone without zones.
            if name.startswith("by_") and handle.card.kind == "record" and name not in handle.card.fields:
                raise NotApplicableError(f"{handle.reference} has no '{name}': its step was given no {name[3:]}s.")
            handle = handle.field(name)
        return handle


class SkippedError(NotApplicableError):
    """A reference to a skipped step. Whatever needs it is skipped too."""


def _keys(layers: tuple[Layer, ...]) -> list[str]:
    return list(dict.fromkeys(key for layer in layers for key in (layer.role, layer.name) if key))
