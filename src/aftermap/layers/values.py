"""The values that pass between steps. Each is immutable, describes itself, and carries its own caveats."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from aftermap.layers.cards import Card


@dataclass(frozen=True, kw_only=True, eq=False)
class Value:
    """Fields of a subclass may hold JSON scalars, tuples, dicts, arrays, data frames, geometry and dataclasses:
    the cache stores them as they are."""

    kind: ClassVar[str]
    # Choices made where the data was silent.
    assumptions: tuple[str, ...] = ()
    # Reasons to doubt the value.
    warnings: tuple[str, ...] = ()

    def card(self) -> Card:
        raise NotImplementedError

    def summary(self) -> dict[str, Any]:
        """A few JSON values that go into the evidence, and that `verify` compares."""
        raise NotImplementedError

    def noting(self, *, assumptions: Iterable[str] = (), warnings: Iterable[str] = ()) -> Self:
        return replace(self, assumptions=(*self.assumptions, *assumptions), warnings=(*self.warnings, *warnings))


@dataclass(frozen=True, kw_only=True, eq=False)
class Quantity(Value):
    """A number, truth value, name or list of them. None means it cannot be told, and `reason` says why."""

    kind: ClassVar[str] = "figure"
    value: Any
    unit: str | None = None
    reason: str | None = None

    def card(self) -> Card:
        return Card(kind=self.kind, unit=self.unit)

    def summary(self) -> dict[str, Any]:
        return {"value": self.value, "unit": self.unit} | ({"reason": self.reason} if self.reason else {})


@dataclass(frozen=True, kw_only=True, eq=False)
class Record(Value):
    """Several named values from one step. A plan refers to one as `$step.field`."""

    kind: ClassVar[str] = "record"
    fields: Mapping[str, Value]

    def card(self) -> Card:
        return Card(kind=self.kind, fields={name: value.card() for name, value in self.fields.items()})

    def summary(self) -> dict[str, Any]:
        return {name: value.summary() for name, value in self.fields.items()}
