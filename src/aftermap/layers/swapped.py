"""Noticing longitude and latitude in the wrong order, which only the event's other layers can reveal."""

from collections.abc import Sequence

import numpy as np
import shapely

from aftermap.core.errors import InputError
from aftermap.layers.layer import Layer
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features

_FAR_DEGREES = 1


def refuse_swapped(layers: Sequence[Layer]) -> None:
    """An error for features that lie far from every other layer, and on one of them once their axes change places."""
    used = [x for x in layers if x.role and isinstance(x, Raster | Features) and not x.frame.pixels]
    if len(used) < 2 or not any(isinstance(layer, Features) for layer in used):
        return
    boxes = np.array([_box(layer) for layer in used])
    # Of two layers that disagree, the likelier culprit is a table typed by hand.
    for at in sorted(range(len(used)), key=lambda at: not used[at].title.lower().endswith((".csv", ".tsv", ".xlsx"))):
        others = np.delete(boxes, at)
        if isinstance(used[at], Features) and not shapely.dwithin(boxes[at], others, _FAR_DEGREES).any():
            met = shapely.dwithin(shapely.transform(boxes[at], np.fliplr), boxes, _FAR_DEGREES / 20)
            if met.any() and not met[at]:
                raise InputError(
                    f"{used[at].title} lies far from the other layers, but would meet {used[int(met.argmax())].title} "
                    "if longitude and latitude changed places: they seem to be swapped in one of the two. "
                    "Longitude (x) comes first."
                )


def _box(layer: Raster | Features) -> shapely.Geometry:
    if isinstance(layer, Features):
        return shapely.box(*layer.bounds)
    rows, cols = layer.grid.shape
    x, y = layer.grid.to_frame(np.array([0.0, cols, cols, 0]), np.array([0.0, 0, rows, rows]))
    bounds = (np.min(x), np.min(y), np.max(x), np.max(y))
    return shapely.box(*(bounds if np.isfinite(bounds).all() and bounds[2] <= 180 else (-180, -90, 180, 90)))
