"""The map of what changed between two dates."""

from dataclasses import replace

import numpy as np
import shapely

from aftermap.reports.maps import symbols
from aftermap.reports.maps.description import Detail, Fill, Map
from aftermap.reports.maps.symbols import GROUND, LIMITS, ROADS
from aftermap.reports.maps.themes import sheet_of
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary

_COLOURS = {"persistent": "#4d9bd9", "receded": "#f3d48a", "new": "#7a0c2e"}


def change_map(scene: Scene, summary: Summary) -> Map | None:
    """Only the ground that was compared is in view."""
    if (new := scene.change.get("new")) is None:
        return None
    compared = replace(scene, footprint=new)
    beyond = None if new.extent is None else np.array([new.extent])
    layers = (
        *symbols.backdrop(scene),
        *(
            Fill(scene.change[name].pieces, name.capitalize(), GROUND, colour=colour)
            for name, colour in _COLOURS.items()
            if name in scene.change
        ),
        Fill(
            new.gaps,
            "Not observed on every date",
            GROUND,
            colour="#c9c6c0",
            opacity=0.35,
            hatch="#8b8880",
            outside=beyond,
        ),
        *symbols.road_network(scene.roads),
        *symbols.limits(compared),
        *symbols.names(compared),
    )
    figures = ("before_area_km2", "after_area_km2", "new_area_km2", "receded_area_km2")
    sheet = sheet_of(compared, summary, "change on common ground", figures, layers)
    _, pieces = new.clip(new.pieces)
    detail = Detail(pieces, shapely.area(pieces), "ground newly affected") if len(pieces) else None
    return sheet and replace(sheet, groups=(GROUND, ROADS, LIMITS), detail=detail)
