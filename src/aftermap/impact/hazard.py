"""Building the footprint of any hazard from a raster or polygons, and limiting it to what was observed."""

from dataclasses import replace

import numpy as np
import shapely

from aftermap.core.arrays import Ints, no_geometries
from aftermap.core.errors import InputError
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.impact.overlap import far_away, require_near
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import OBSERVED
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.polygons import dissolve, intersect, subtract
from aftermap.spatial.regions import marked_ground, outline
from aftermap.spatial.tracing import Classifier, trace

# A classifier gives 0 for unaffected ground, 1 upwards for the classes of the legend, or one of these.
PERMANENT, GAP = 254, 255


def footprint_of_raster(
    raster: Raster, classify: Classifier, hazard: str, legend: tuple[str, ...], *, runner: Runner = IN_PROCESS
) -> Footprint:
    codes, polygons = trace(raster, classify, runner=runner)
    extent, affected = raster.grid.outline(), codes < PERMANENT
    if not affected.any() and shapely.area(polygons[codes == GAP]).sum() >= extent.area * (1 - 1e-9):
        raise InputError(f"{raster.title}: has no cell that was observed, so it says nothing about the {hazard}.")
    return Footprint(
        hazard=hazard,
        title=raster.title,
        date=raster.date,
        frame=raster.frame,
        pieces=polygons[affected],
        classes=codes[affected] - 1,
        legend=legend,
        gaps=polygons[codes == GAP],
        permanent=polygons[codes == PERMANENT],
        extent=extent,
        grid=raster.grid,
    )


def footprint_of_polygons(layer: Features, classes: Ints, hazard: str, legend: tuple[str, ...]) -> Footprint:
    """`classes` gives each polygon's index in the legend, or -1 to leave it out. The worse class wins an overlap."""
    geometries, pieces, piece_classes = layer.geometries, no_geometries(), np.empty(0, dtype=int)
    if len(layer) and not (shapely.area(geometries) > 0).any():
        raise InputError(f"{layer.title}: holds no polygon, so it cannot show the extent of a {hazard}.")
    for index in np.unique(classes[classes >= 0])[::-1]:
        _, added = subtract(dissolve(geometries[classes == index]), pieces)
        pieces, piece_classes = np.concatenate([pieces, added]), np.r_[piece_classes, np.full(len(added), index)]
    return Footprint(
        hazard=hazard,
        title=layer.title,
        date=layer.date,
        frame=layer.frame,
        pieces=pieces,
        classes=piece_classes,
        legend=legend,
    )


def limit(
    footprint: Footprint,
    *,
    area: Raster | Features | None = None,
    not_observed: Raster | Features | None = None,
    hides_affected: bool = False,
    runner: Runner = IN_PROCESS,
) -> Footprint:
    """Clip figures to `area`, and mark `not_observed` ground wherever it is not known to be affected, or with
    `hides_affected` everywhere."""
    if area is not None:
        boundary = outline(area, runner=runner)
        if footprint.extent is not None and not shapely.intersection(footprint.extent, boundary).area:
            raise InputError(f"{area.title}: does not overlap {footprint.title}, so nothing in it was observed.")
        require_near(area, footprint)
        footprint = replace(footprint, area=boundary).noting(assumptions=[f"Figures are clipped to {area.title}."])
        if len(footprint.pieces) and not len(footprint.pieces_in_area[1]):
            if footprint.extent is None:
                raise InputError(
                    f"{area.title}: does not overlap {footprint.title}. Polygons do not say how far the ground was "
                    "observed, so this cannot be read as an unaffected area."
                )
            footprint = footprint.noting(warnings=[f"All of the {footprint.hazard} lies outside {area.title}."])
    if not_observed is not None:
        # A scene's clouds may all be far from the flood, but a grid of them has to reach it.
        if isinstance(not_observed, Raster):
            require_near(not_observed, footprint)
        footprint = footprint.noting(warnings=far_away(not_observed, footprint))
        hidden = marked_ground(not_observed, unmarked=(OBSERVED,), runner=runner)
        if footprint.extent is not None:
            _, _, hidden = intersect(hidden, np.array([footprint.extent]))
        if hides_affected:
            owner, pieces = subtract(footprint.pieces, hidden)
            footprint = replace(footprint, pieces=pieces, classes=footprint.classes[owner])
        _, hidden = subtract(hidden, np.concatenate([footprint.pieces, footprint.gaps]))
        footprint = replace(footprint, gaps=np.concatenate([footprint.gaps, hidden]))
    elif footprint.extent is None:
        note = (
            f"Ground outside the polygons of {footprint.title} is taken as observed and unaffected. "
            "If some was not observed, give it with --layer not_observed=PATH."
        )
        footprint = footprint.noting(assumptions=[note])
    return footprint
