"""A footprint's ground as it is shown and exported: limited to the assessed area."""

import numpy as np
import shapely

from aftermap.core.arrays import Geometries, Ints, no_geometries
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.polygons import dissolve, polygon_parts


def affected_ground(footprint: Footprint) -> tuple[Ints, Geometries]:
    """Classes and their polygons, without the seams that tiles and clipping leave."""
    owner, parts = footprint.pieces_in_area
    classes = footprint.classes[owner]
    merged = {int(index): dissolve(parts[classes == index]) for index in np.unique(classes)}
    sizes = [len(polygons) for polygons in merged.values()]
    return np.repeat(np.array(list(merged), dtype=int), sizes), np.concatenate([no_geometries(), *merged.values()])


def unobserved_ground(footprint: Footprint) -> Geometries:
    """The gaps, and the part of the area that the hazard layer does not reach."""
    _, hidden = footprint.clip(footprint.gaps)
    if footprint.area is not None and footprint.extent is not None:
        _, beyond = polygon_parts(np.array([shapely.difference(footprint.area, footprint.extent)]))
        hidden = np.concatenate([hidden, beyond])
    return dissolve(hidden)
