"""How far each feature of a layer is from a place, another layer or a hazard."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Floats
from aftermap.core.errors import NotApplicableError
from aftermap.core.text import counted
from aftermap.layers.table import Features
from aftermap.layers.values import Quantity, Record
from aftermap.spatial.distance import nearest_of, nearest_other
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.metric import Metric, metric_of
from aftermap.tables.columns import noun_of, with_columns

# A layer with nothing this close may be of somewhere else.
_FAR_M = 100_000


def distances_to(layer: Features, target: Features | Footprint) -> Record:
    frame = layer.frame if layer.frame.pixel_size_m else target.frame
    metric, shapes = metric_of(frame, layer.title), layer.geometries
    assumptions, warnings = ["Distances are in a straight line over the ground, edge to edge, not by road."], []
    itself = (
        isinstance(target, Features)
        and len(target) == len(layer)
        and np.array_equal(shapely.to_wkb(shapes), shapely.to_wkb(target.geometries))
    )
    # One feature measured to itself, such as the only hospital to the place of that name, is simply 0 m away.
    itself = itself and (len(layer) > 1 or layer is target)
    if isinstance(target, Footprint):
        index, metres = nearest_of(shapes, target.pieces, frame, metric)
        names = np.array(target.legend, dtype=object)[target.classes].tolist()
        warnings += _unseen_notes(layer, target, metres, metric)
    elif itself:
        (index, metres), names = nearest_other(shapes, frame, metric), target.labels()
        assumptions.append("Each feature is measured to the nearest other one.")
    else:
        (index, metres), names = nearest_of(shapes, target.geometries, frame, metric), target.labels()
    located = shapely.is_geometry(shapes)
    if located.any() and (index < 0).all():
        raise NotApplicableError(f"{target.title}: holds nothing to measure a distance to.")
    if lost := int((~located).sum()):
        warnings.append(f"{layer.title}: no location, and so no distance, for {counted(lost, 'feature')}.")
    added: dict[str, Any] = {"distance_m": metres, "nearest": pd.array(np.array([*names, None])[index], dtype="str")}
    units = {"distance_m": "m"}
    measure = measure_of(layer.role, layer.measure, list(layer.rows))
    if measure is None:
        added["count"], units["count"] = 1, noun_of(layer.role)
    rows = with_columns(layer, added, units, measure=measure or "count")
    values: dict[str, Any] = dict.fromkeys(("distance_m", "farthest_m", "name", "nearest"))
    if located.any():
        closest = np.flatnonzero(metres <= np.nanmin(metres) + 1e-6)
        values = {
            "distance_m": float(np.nanmin(metres)),
            "farthest_m": float(np.nanmax(metres)),
            "name": layer.labels()[closest[0]],
            "nearest": names[index[closest[0]]],
        }
        if len(closest) > 1 and not itself:
            assumptions.append(f"{len(closest):,} features of {layer.title} are equally close; the first is named.")
        if values["distance_m"] > _FAR_M:
            warnings.append(
                f"{layer.title}: lies {values['distance_m'] / 1000:,.0f} km from {target.title}. Check that it is the "
                "right file and CRS, and that longitude and latitude are not swapped."
            )
    reason = None if located.any() else f"{layer.title} holds nothing with a location."
    figures = {
        name: Quantity(value=value, unit="m" if name.endswith("_m") else None, reason=reason)
        for name, value in values.items()
    }
    return Record(fields={**figures, "rows": rows}, assumptions=tuple(assumptions), warnings=tuple(warnings))


def measure_of(role: str | None, measure: str | None, columns: list[str]) -> str | None:
    """The column that a layer's rows add up to; None if they are simply counted."""
    return measure or ("people" if role == "population" and "people" in columns else None)


def _unseen_notes(layer: Features, hazard: Footprint, metres: Floats, metric: Metric) -> list[str]:
    shapes, unseen = layer.geometries, hazard.gaps
    beyond = np.zeros(len(shapes), dtype=bool)
    for boundary in (hazard.extent, hazard.area):
        if boundary is not None:
            unseen = np.concatenate([unseen, [shapely.boundary(boundary)]])
            shapely.prepare(boundary)
            beyond |= ~shapely.intersects(boundary, shapes)
    _, to_unseen = nearest_of(shapes, unseen, hazard.frame, metric)
    if not (doubtful := int(((to_unseen < metres) | (beyond & (metres > 0))).sum())):
        return []
    return [
        f"{layer.title}: for {counted(doubtful, 'feature')}, ground that was not observed is nearer than the "
        f"{hazard.hazard} that was, so the true distance may be less."
    ]
