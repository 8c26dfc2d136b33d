"""The values that pass between steps. Each is immutable, describes itself, and carries its own caveats."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from dataclasses import fields as dataclass_fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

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
        return self.changed(assumptions=(*self.assumptions, *assumptions), warnings=(*self.warnings, *warnings))

    def changed(self, **changes: Any) -> Self:
        """As `dataclasses.replace`, but fields that are still in the cache stay there."""
        if not (later := vars(self).get("_later")):
            return replace(self, **changes)
        ready = {name: value for name, value in vars(self).items() if name in self.__dataclass_fields__}
        return self.restored(ready | changes, {name: each for name, each in later.items() if name not in changes})

    @classmethod
    def restored(cls, ready: Mapping[str, Any], later: Mapping[str, Callable[[], Any]]) -> Self:
        """A stored value, whose `later` fields are decoded when first used."""
        value = object.__new__(cls)
        vars(value).update(ready, _later=later)
        return value

    def __getstate__(self) -> dict[str, Any]:
        """Its fields, without whatever was worked out from them or leads back to the cache."""
        return {name: getattr(self, name) for name in (each.name for each in dataclass_fields(self))}

    if not TYPE_CHECKING:  # Or any misspelt attribute would pass the type checker.

        def __getattr__(self, name: str) -> Any:
            if (decode := vars(self).get("_later", {}).get(name)) is None:
                raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
            return vars(self).setdefault(name, decode())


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
