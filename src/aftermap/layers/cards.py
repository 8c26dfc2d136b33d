"""Cards: what is known of a value without its data. Plans are checked, and questions read, against these."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from aftermap.grid.frames import Frame
from aftermap.grid.grid import Grid


@dataclass(frozen=True)
class Column:
    """A table column. `levels` lists every class it can hold, if that is known; `ordered` ones run low to high."""

    type: Literal["number", "text", "boolean"]
    unit: str | None = None
    levels: tuple[str, ...] | None = None
    ordered: bool = False


@dataclass(frozen=True, kw_only=True)
class Card:
    kind: str
    name: str = ""
    role: str | None = None
    frame: Frame | None = None
    date: str | None = None
    # Of a raster's cells, a figure, or a footprint's intensity.
    unit: str | None = None
    legend: tuple[str, ...] = ()
    bands: tuple[str, ...] = ()
    # "point", "line", "polygon" or "mixed".
    geometry: str | None = None
    columns: Mapping[str, Column] = field(default_factory=dict)
    # The column that is added up when none is named.
    measure: str | None = None
    # One distinct label for each feature, where there are few enough to list.
    labels: tuple[str, ...] | None = None
    # Of a raster, where it is known already.
    grid: Grid | None = field(default=None, compare=False, repr=False)
    # Of a model: its model card, as JSON text.
    document: str = field(default="", repr=False)
    # Of a record.
    fields: Mapping[str, "Card"] = field(default_factory=dict)


def record_card(figures: Mapping[str, str | None], **tables: Card) -> Card:
    """`figures` gives the unit of each."""
    return Card(kind="record", fields={name: Card(kind="figure", unit=unit) for name, unit in figures.items()} | tables)
