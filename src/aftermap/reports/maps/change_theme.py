"""The map of what changed between two dates."""

from dataclasses import replace

import shapely

from aftermap.reports.maps import palette, symbols
from aftermap.reports.maps.description import Detail, Fill, Map
from aftermap.reports.maps.symbols import GROUND, LIMITS, ROADS
from aftermap.reports.maps.themes import sheet_of
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary


def change_map(scene: Scene, summary: Summary) -> Map | None:
    """Only the ground that was compared is in view."""
    if (new := scene.change.get("new")) is None:
        return None
    compared = replace(scene, footprint=new)
    layers = (
        *symbols.backdrop(scene),
        *(
            Fill(scene.change[name].pieces, name.capitalize(), GROUND, colour=colour)
            for name, colour in palette.CHANGE.items()
            if name in scene.change
        ),
        symbols.not_observed(new, "Not observed on every date"),
        *symbols.road_network(scene.roads),
        *symbols.limits(compared),
        *symbols.names(compared),
    )
    figures = ("new_area_km2", "persistent_area_km2", "receded_area_km2")
    sheet = sheet_of(compared, summary, "change on common ground", figures, layers)
    _, pieces = new.clip(new.pieces)
    detail = Detail(pieces, shapely.area(pieces), "ground newly affected") if len(pieces) else None
    if sheet is None:
        return None
    dates = [ground.date or "" for name in ("receded", "new") if (ground := scene.change.get(name))]
    dated = len(dates) == 2 and all(date[:1].isdigit() for date in dates)
    notes = (f"From {dates[0]} to {dates[1]}.", *sheet.notes[1:]) if dated else sheet.notes
    return replace(sheet, groups=(GROUND, ROADS, LIMITS), detail=detail, notes=notes)
