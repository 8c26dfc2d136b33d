"""When the assessed area cuts an answer short of what the question seems to cover."""

import shapely

from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.wording import WHOLE_PCT
from aftermap.core.display import show
from aftermap.layers.layer import Layer
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.plans.executor import Run

# The assessed area is said to cut a layer short if it is under this share of the layer's.
_SMALL = 0.8


def clipping(draft: Draft, run: Run) -> list[str]:
    """A sentence for the answer's text, or none."""
    read = {(each.name, each.role) for each in run.evidence.inputs}
    used = [layer for layer in draft.event.layers if (layer.name, layer.role) in read]
    area = next((layer for layer in used if layer.role == "area"), None)
    if area is None or not any(note.startswith("Figures are clipped") for note in run.assumptions):
        return []
    opening = f"This is clipped to the assessed area, {area.title}"
    if share := run.evidence.answer.get("outline_pct"):
        outline = str(draft.zones).removeprefix("@")
        return [f"{opening}, which covers only {show(share.value, '%')} of {outline}."] * (share.value < WHOLE_PCT)
    mapped = (layer for layer in used if layer.role in (*draft.hazard.roles, "tree_cover"))
    wider = next((layer for layer in mapped if _outruns(layer, area)), None)
    return [f"{opening}, which leaves out part of {wider.title}."] if wider else []


def _outruns(layer: Layer, area: Layer) -> bool:
    """In square degrees, which is enough for two layers of one place. Polygons have no edge but their box."""
    if not isinstance(area, Features) or area.frame.pixels:
        return False
    if isinstance(layer, Raster):
        return bool(shapely.area(area.geometries).sum() < _SMALL * layer.grid.outline().area)
    return isinstance(layer, Features) and _box(area) < _SMALL * _box(layer)


def _box(layer: Features) -> float:
    return float(shapely.GeometryCollection(list(shapely.envelope(layer.geometries))).envelope.area)
