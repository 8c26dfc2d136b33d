"""The two ends of an access question: who sets out, and where to."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from aftermap.core.errors import NotApplicableError
from aftermap.core.text import fold, listing
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.impact.people import people_at_points
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.zones import Zones

# The columns of counted features that results keep.
KEPT_COLUMNS = ("name", "code", "kind", "people")
_COUNTED_ROLES = ("buildings", "facilities", "shelters", "places")


def measure_of(kind: str, role: str | None) -> tuple[str, str]:
    """The column in which origins are added up, and its unit."""
    if kind == "raster" or role == "population":
        return "people", "people"
    return "count", role if role in _COUNTED_ROLES else "features"


def origins_of(
    layer: Raster | Features, hazard: Footprint | None, zones: Zones | None, *, runner: Runner = IN_PROCESS
) -> Features:
    """The people, or else the features, in the hazard's area: with their measure, and `zone` if zones are given."""
    measure, unit = measure_of(layer.kind, layer.role)
    area = hazard.area if hazard is not None else None
    if isinstance(layer, Raster) or measure == "people":
        origins = people_at_points(layer, area=area, zones=zones, runner=runner)
    else:
        geometries = layer.geometries
        places = shapely.point_on_surface(geometries)
        inside = shapely.is_missing(geometries) | (True if hazard is None else hazard.in_area(places))
        rows = pd.DataFrame({name: layer.rows[name] for name in KEPT_COLUMNS if name in layer.rows})
        rows = rows.reindex(layer.rows.index)[inside].reset_index(drop=True).assign(count=1)
        if zones is not None:
            rows["zone"] = zones.column(zones.locate(places[inside]))
        units = {"count": unit} | ({"people": "people"} if "people" in rows else {})
        origins = Features(rows=rows.assign(geometry=geometries[inside]), units=units, measure=measure)
    if not len(origins):
        raise NotApplicableError(f"{layer.title}: has no {unit}{'' if area is None else ' in the assessed area'}.")
    return origins.changed(name=layer.title, frame=layer.frame)


def destinations_of(layer: Features, kinds: Sequence[str] | None) -> Features:
    """The rows of these kinds, named by the labels they have in the whole layer."""
    held, chosen = layer.texts("kind"), np.ones(len(layer), dtype=bool)
    if kinds is not None:
        wanted = {fold(kind) for kind in kinds}
        chosen = np.array([kind is not None and fold(kind) in wanted for kind in held], dtype=bool)
    if not chosen.any():
        asked = "" if kinds is None else f" of the kind {listing(kinds, joiner='or')}"
        others = f" Its kinds are {listing(sorted(found))}." if (found := set(filter(None, held))) else ""
        raise NotApplicableError(f"{layer.title}: holds no destination{asked}.{others}")
    rows = layer.rows.assign(name=layer.labels())[chosen].reset_index(drop=True)
    labelled = replace(layer, rows=rows, assumptions=(), warnings=())
    if kinds is None:
        return labelled
    return labelled.noting(assumptions=[f"Destinations are those of the kind {listing(kinds, joiner='or')}."])
