"""Laying a plain image under buildings whose places are known both in it and on the Earth, as in xBD."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from aftermap.grid.lonlat import WGS84
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features

_LEAST_BUILDINGS, _MOST_ERROR_PX = 5, 3


def placed_image(image: Raster, buildings: Features) -> Raster | None:
    """For a backdrop only. None unless the files bear one name, and one affine transform fits the buildings."""
    stems = [{Path(source.path).stem for source in layer.sources} for layer in (image, buildings)]
    if stems[0] != stems[1] or buildings.frame.pixels or not {"image_x", "image_y"} <= set(buildings.rows):
        return None
    centres = shapely.centroid(buildings.geometries)
    cells = buildings.rows[["image_x", "image_y"]].to_numpy(dtype=float, na_value=np.nan)
    pairs = np.column_stack([cells, np.ones(len(cells)), shapely.get_x(centres), shapely.get_y(centres)])
    pairs = pairs[np.isfinite(pairs).all(axis=1)]
    # Buildings along one line fix nothing across it.
    if len(pairs) < _LEAST_BUILDINGS or np.linalg.eigvalsh(np.cov(pairs[:, :2].T))[0] < 100:
        return None
    fitted = np.linalg.lstsq(pairs[:, :3], pairs[:, 3:])[0]
    errors = (pairs[:, :3] @ fitted - pairs[:, 3:]) @ np.linalg.pinv(fitted[:2])
    if np.linalg.matrix_rank(fitted[:2]) < 2 or np.percentile(np.hypot(*errors.T), 90) > _MOST_ERROR_PX:
        return None
    (a, b, c), (d, e, f) = fitted.T.tolist()
    return replace(image, grid=replace(image.grid, transform=(a, b, c, d, e, f), crs=WGS84, pixel_size_m=None))
