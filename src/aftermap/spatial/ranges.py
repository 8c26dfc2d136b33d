"""Thresholds that say which values are affected, and the classes between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from aftermap.core.arrays import Bools, Floats, Ints

_MOST_EXPLAINED = 4


@dataclass(frozen=True)
class Edge:
    """Where a class begins. A value equal to it is in that class, unless `strict`."""

    value: float
    strict: bool = False


@dataclass(frozen=True)
class Ranges:
    """Class `i` runs from `edges[i]` to the next edge, and the last to `end`, where unaffected values resume.

    With `falling`, lower is worse and the edges descend.
    """

    edges: tuple[Edge, ...]
    unit: str | None = None
    falling: bool = False
    end: Edge | None = None
    # A class has its name only while it keeps both of its edges.
    names: Mapping[tuple[Edge, Edge | None], str] = field(default_factory=dict)

    @classmethod
    def at(cls, breaks: Sequence[float], unit: str | None, *, falling: bool = False, strict: bool = False) -> "Ranges":
        return cls(tuple(Edge(value, strict) for value in sorted(set(breaks), reverse=falling)), unit, falling)

    def named(self, names: Sequence[str]) -> "Ranges":
        """Unchanged unless there is a name for each class."""
        if len(names) != len(self.edges):
            return self
        return Ranges(self.edges, self.unit, self.falling, self.end, dict(zip(self._spans(), names, strict=True)))

    def cut(self, start: Edge, end: Edge | None) -> "Ranges":
        """The same classes, from `start` to `end` only."""
        inner = [edge for edge in self.edges if self._rank(start) < self._rank(edge)]
        # An edge at the very value of a threshold would leave a class of that one value.
        inner = [
            edge for edge in inner if edge.value != start.value and (not end or self._rank(edge) < self._rank(end))
        ]
        return Ranges((start, *inner), self.unit, self.falling, end, self.names)

    @property
    def empty(self) -> bool:
        return self.end is not None and self._rank(self.end) <= self._rank(self.edges[0])

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.names.get(span) or self._words(*span) for span in self._spans())

    def describe(self) -> str:
        """What is affected and, where classes have names, what each stands for."""
        named = [f"{self.names[span]} is {self._words(*span)}" for span in self._spans() if span in self.names]
        named = named if len(named) <= _MOST_EXPLAINED else [f"{named[0]}, and so on"]
        return self._words(self.edges[0], self.end) + (f" ({'; '.join(named)})" if named else "")

    def index(self, values: Floats) -> Ints:
        """The class of each value; -1 outside them all, and for NaN."""
        index = np.full(values.shape, -1, dtype=np.int16)
        for edge in self.edges:
            index += self._past(edge, values)
        if self.end is not None:
            index[self._past(self.end, values)] = -1
        return index

    def _past(self, edge: Edge, values: Floats) -> Bools:
        # In the values' own precision, so that a stored 0.27 equals a break of 0.27.
        limit = values.dtype.type(edge.value)
        beyond = values < limit if self.falling else values > limit
        return beyond if edge.strict else beyond | (values == limit)

    def _rank(self, edge: Edge) -> tuple[float, bool]:
        return -edge.value if self.falling else edge.value, edge.strict

    def _spans(self) -> list[tuple[Edge, Edge | None]]:
        return list(zip(self.edges, [*self.edges[1:], self.end], strict=True))

    def _words(self, start: Edge, end: Edge | None) -> str:
        unit = f" {self.unit}" if self.unit else ""
        past, short, more = ("under", "over", "less") if self.falling else ("over", "under", "more")
        first = f"{past} {start.value:g}" if start.strict else f"{start.value:g}"
        if end is None:
            return f"{first}{unit}" + ("" if start.strict else f" or {more}")
        return f"{first} to {'' if end.strict else short + ' '}{end.value:g}{unit}"
