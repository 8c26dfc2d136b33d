"""A raw OpenStreetMap extract, as roads, buildings, facilities and places."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from aftermap.core.text import listing
from aftermap.layers.layer import Layer
from aftermap.layers.reading.draft import Draft
from aftermap.layers.reading.feature_layers import one_layer
from aftermap.layers.reading.notes import Notes
from aftermap.layers.reading.vectors import read_layer
from aftermap.layers.source import Source

# Benches and car parks are amenities too.
_AMENITIES = ("hospital", "clinic", "doctors", "pharmacy", "school", "fire_station", "police", "nursing_home")
_SETTLEMENTS = ("city", "town", "suburb", "village", "hamlet")
# Each role with the layers of GDAL's driver that hold it, and which of their rows.
_THEMES: dict[str, tuple[tuple[str, ...], Callable[[Draft], pd.Series]]] = {
    "roads": (("lines",), lambda rows: (rows.tag("highway") != "") & (rows.tag("area") != "yes")),
    "buildings": (("multipolygons",), lambda rows: ~rows.tag("building").isin(["", "no"])),
    "facilities": (("points", "multipolygons"), lambda rows: rows.tag("amenity").isin(_AMENITIES)),
    "places": (("points",), lambda rows: rows.tag("place").isin(_SETTLEMENTS)),
}


def read_osm(source: Source) -> list[Layer]:
    notes = Notes(source)
    wanted = source.layer or source.role
    if wanted and wanted not in _THEMES:
        raise notes.error(f"an OpenStreetMap extract gives {listing(_THEMES)}, not {wanted}.")
    roles = [wanted] if wanted else [role for role in _THEMES if role not in source.skip_layers]
    names = dict.fromkeys(name for role in roles for name in _THEMES[role][0])
    read = {name: draft for name in names if (draft := read_layer(source, name)) is not None}
    layers: list[Layer] = []
    for role in roles:
        held_in, chosen = _THEMES[role]
        # An extract is cut at its box, which leaves rings that enclose nothing.
        drafts = [read[name] for name in held_in if name in read]
        parts = [part for x in drafts if len(part := x.take(chosen(x).to_numpy() & (x.dimensions >= 0)))]
        if parts:
            layers.append(one_layer(_joined(parts, role), role, suffix=role))
    if not layers:
        raise notes.error(f"holds no {listing(roles, joiner='or')}; it may be cut short.")
    return layers


def _joined(parts: list[Draft], role: str) -> Draft:
    rows = pd.concat([part.rows for part in parts], ignore_index=True)
    if len(parts) > 1:
        # A tag is a column in one of the driver's layers and among `other_tags` in another.
        rows["amenity"] = pd.concat([part.tag("amenity") for part in parts], ignore_index=True)
    notes = parts[0].notes.copy()
    notes.assume(f"gives {role} only as far as the extract reaches, and as completely as they are mapped.")
    if role == "facilities":
        notes.assume("a facility that is mapped both as a point and as an outline counts twice.")
    return replace(parts[0], notes=notes, rows=rows, geometries=np.concatenate([part.geometries for part in parts]))
