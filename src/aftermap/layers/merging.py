"""Joining the layers of a role that add up, such as one file of hospitals and one of schools."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import shapely

from aftermap.core.errors import InputError
from aftermap.core.text import counted, listing
from aftermap.layers.layer import Layer
from aftermap.layers.table import Features

# About a centimetre, so that a copy in another CRS or format is still the same place.
_SAME_PLACE_DECIMALS = 7


def merge(layers: Sequence[Layer], role: str) -> Features:
    """One layer with every feature, less those that an earlier layer has with the same place, name and kind."""
    titles = listing(layer.title for layer in layers)
    parts = [layer for layer in layers if isinstance(layer, Features)]
    if len(parts) < len(layers) or not all(part.frame.matches(parts[0].frame) for part in parts):
        raise InputError(
            f"{titles} are all {role} layers, and only features in one frame can be merged. "
            f"Choose one with --layer {role}=PATH."
        )
    seen: set[tuple[object, ...]] = set()
    tables = []
    for part in parts:
        places = shapely.to_wkt(part.geometries, rounding_precision=_SAME_PLACE_DECIMALS)
        keys = list(zip(places, part.texts("name"), part.texts("kind"), strict=True))
        tables.append(part.rows.loc[[key not in seen for key in keys]])
        seen.update(key for key in keys if key[0] or key[1])
    rows = pd.concat(tables, ignore_index=True)
    for name in rows.columns.drop("geometry"):
        columns = [part.rows[name] for part in parts if name in part.rows]
        if all(isinstance(column.dtype, pd.CategoricalDtype) for column in columns):
            alike = all(column.dtype == columns[0].dtype for column in columns)
            rows[name] = rows[name].astype(columns[0].dtype if alike else "category")
        elif rows[name].dtype == object:
            rows[name] = rows[name].map(str, na_action="ignore").astype("str")
    repeats = sum(map(len, parts)) - len(rows)
    dropped = f", counting {counted(repeats, 'repeated feature')} once" if repeats else ""
    return replace(
        parts[0],
        name=role,
        rows=rows,
        date=parts[0].date if len({part.date for part in parts}) == 1 else None,
        units={name: unit for part in parts for name, unit in part.units.items()},
        credit="; ".join(dict.fromkeys(part.credit for part in parts if part.credit)) or None,
        sources=tuple(source for part in parts for source in part.sources),
        assumptions=(
            *(note for part in parts for note in part.assumptions),
            f"{titles} are merged into one {role} layer{dropped}.",
        ),
        warnings=tuple(note for part in parts for note in part.warnings),
    )
