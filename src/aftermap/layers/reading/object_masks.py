"""Masks of roads and buildings. They are read as rasters, and traced into features when the event is loaded."""

from typing import Any

import numpy as np

from aftermap.layers.reading.classes import stated_legend
from aftermap.layers.reading.own_tags import heed_caveat, tagged_legend
from aftermap.layers.reading.scene import Scene

_ROLES = frozenset({"roads", "buildings"})


def object_role(named: frozenset[str], scene: Scene) -> str | None:
    """Only a mask of two values that is named for one of the two and nothing else: flooded_roads is not all roads."""
    values = scene.samples[0]
    single = all(np.array_equal(values, other) for other in scene.samples[1:])
    plain = len(named - {"optical", "sar"}) == 1 and single and np.isin(values, (0, 1, 255)).all()
    return next(iter(named & _ROLES), None) if plain else None


def object_mask(scene: Scene, role: str) -> dict[str, Any]:
    band = scene.only_band(role)
    # Whatever role a segmenter gave its mask: one mask may hold roads, buildings and water.
    legend = stated_legend(scene.notes) or tagged_legend(scene.tags)
    fields = {"bands": scene.without([band], scene.fills), "legend": legend}
    heed_caveat(scene.tags, scene.notes)
    if scene.dataset.nodatavals[band.index - 1] != 0:
        return fields
    scene.notes.assume(f"its no-data value is 0, which in a mask means no {role}; those cells are taken so.")
    return fields | {"gap_value": 0.0}
