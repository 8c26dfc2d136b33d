"""Where a layer comes from, and what the user stated about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Source:
    """Enough to read the same layers again. Evidence stores these fields, so they may be added to but not renamed."""

    # Absolute.
    path: str
    # Found by listing a folder, rather than named by the user: if it is no layer it is passed over.
    found: bool = False
    # Layers of this file that are stated on their own, and so are not read with the rest.
    skip_layers: tuple[str, ...] = ()
    # Listed in an event file under a role that a flag gives to another file.
    outranked: bool = False
    # Everything below is what the user stated; None leaves it to be recognised.
    role: str | None = None
    date: str | None = None
    name: str | None = None
    # One layer of a file that holds several.
    layer: str | None = None
    crs: str | None = None
    unit: str | None = None
    nodata: float | None = None
    # True value = stored value x scale + offset.
    scale: float | None = None
    offset: float | None = None
    # The names of an optical scene's bands, in order.
    bands: Sequence[str] | None = None
    pixel_size_m: float | None = None
    credit: str | None = None
    # Standard column name to the file's own.
    columns: Mapping[str, str] = field(default_factory=dict)
    # For a table of people without coordinates: the layer or file of its zones, and their column of codes.
    join_to: str | None = None
    join_on: str | None = None
    # Cell value, as text, to class name.
    legend: Mapping[str, str] = field(default_factory=dict)
    # Stretches of its roads that a user marked: each has a `line`, a `state` (closed or open), a `name` and a `note`.
    marks: Sequence[Mapping[str, Any]] | None = None
