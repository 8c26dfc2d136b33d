"""From the patches of a building mask to one outline for each building. Coordinates are cells."""

from typing import Any

import numpy as np
import shapely

from aftermap.core.arrays import Floats, Geometries
from aftermap.spatial.tracing import trace_codes

# A patch is cut where it narrows to less than this share of the parts on both sides.
_NECK = 0.5
# A part narrower than this is a porch or a wing.
_NARROWEST_M = 3.0
_CONVEX = 0.95
_MOST_CELLS = 4_000_000


def split_at_necks(patch: Any, cell_m: Floats) -> list[Any]:
    """The buildings of one patch. Those that share a whole wall leave no neck, and stay one."""
    from affine import Affine
    from rasterio.features import rasterize
    from scipy import ndimage
    from skimage.morphology import local_maxima, reconstruction
    from skimage.segmentation import watershed

    left, top, right, bottom = map(int, patch.bounds)
    shape = (bottom - top + 2, right - left + 2)
    if patch.area > _CONVEX * patch.convex_hull.area or shape[0] * shape[1] > _MOST_CELLS:
        return [patch]
    # Pinholes are no necks.
    solid = shapely.Polygon(patch.exterior)
    inside = rasterize([solid], shape, transform=Affine.translation(left - 1, top - 1), dtype="uint8") > 0
    depth = ndimage.distance_transform_edt(inside, sampling=cell_m[::-1])
    levelled = reconstruction(_NECK * depth, depth)
    cores, count = ndimage.label(local_maxima(levelled) & (levelled >= _NECK * _NARROWEST_M / 2), np.ones((3, 3)))
    if count < 2:
        return [patch]
    _, parts = trace_codes(watershed(-depth, cores, mask=inside), row=top - 1, col=left - 1)
    return [part for part in shapely.get_parts(shapely.intersection(parts, patch)) if part.area]


def straightened(outlines: Geometries) -> Geometries:
    """Without the staircase of cells, wherever that keeps the area within 5 %."""
    simple = shapely.simplify(outlines, 1.0)
    return np.where(np.abs(shapely.area(simple) / shapely.area(outlines) - 1) <= 0.05, simple, outlines)
