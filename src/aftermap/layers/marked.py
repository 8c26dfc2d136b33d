"""Roads with the stretches that a user closed or reopened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from aftermap.layers.layer import Layer
from aftermap.layers.source import Source
from aftermap.layers.table import Features


@dataclass(frozen=True, kw_only=True, eq=False)
class MarkedRoads(Features):
    # As in `Source.marks`. A later mark outranks an earlier one.
    marks: Sequence[Mapping[str, Any]] = ()


def with_marks(layer: Layer, source: Source) -> Layer:
    """A layer that was read from `source` without its marks, as if with them."""
    layer = replace(layer, sources=tuple(replace(each, marks=source.marks) for each in layer.sources))
    if layer.role != "roads" or not isinstance(layer, Features):
        return layer
    return MarkedRoads(
        **{field.name: getattr(layer, field.name) for field in fields(Features)}, marks=source.marks or ()
    )
