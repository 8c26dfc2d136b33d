"""Water depth estimated from a flood's outline and a DEM, after FwDET (Cohen and others, 2018 and 2019)."""

from pathlib import Path

import numpy as np

from aftermap.core.arrays import Bools, Floats
from aftermap.core.errors import InputError
from aftermap.layers.raster import Raster, write_geotiff
from aftermap.perception.drainage import cell_size_m, heights_under
from aftermap.perception.lookup import cells_inside
from aftermap.spatial.footprint import Footprint

ESTIMATE = "Depth is an estimate from the flood's outline and a DEM (after FwDET), not a measurement."
# The nearest shore can be far away, so the flood is worked on whole, on a DEM thinned to this many cells.
_MOST_CELLS = 9_000_000
# Shore heights are averaged over this many cells each way, against the DEM's noise.
_SHORE_WINDOW = 5


def estimate_depth(flood: Footprint, dem: Raster, out: Path, *, min_depth_m: float = 0.1) -> Raster:
    """Metres on the DEM's grid: 0 on dry ground, and no data where the depth cannot be told.

    Water that comes out no deeper than `min_depth_m` was still seen, so its depth is unknown rather than nil.
    """
    if dem.grid.crs is None or flood.frame.pixels:
        raise InputError(f"{dem.title}: depth can be estimated only where the flood and the DEM are georeferenced.")
    around = flood.pieces if len(flood.pieces) else np.array([flood.extent or dem.grid.outline()])
    found = heights_under(dem, around, most_cells=_MOST_CELLS, margin=_SHORE_WINDOW)
    if found is None:
        raise InputError(f"{dem.title}: has no heights under {flood.title}. Give a DEM of the same place.")
    grid, heights = found
    wet, permanent, unseen = (cells_inside(grid, shapes) for shapes in (flood.pieces, flood.permanent, flood.gaps))
    for bound in (flood.extent, flood.area):
        # Polygons are often cut at the edge of the mapped area, which is no shore.
        if bound is not None:
            unseen |= ~cells_inside(grid, np.array([bound])) & ~wet
    dry = ~(wet | permanent | unseen | np.isnan(heights))
    depths = (water_level(heights, wet, dry, permanent) - heights).astype(np.float32)
    told = wet & (depths > np.float32(min_depth_m))
    clear = dry & ~cells_inside(grid, flood.pieces, touched=True)
    values = np.where(told, depths, np.where(clear, 0, np.nan)).astype(np.float32)
    caveat = f"{ESTIMATE} It can be wrong by a metre or more: do not take a road for passable on its word."
    tags = {"AFTERMAP_ROLE": "flood_depth", "AFTERMAP_CAVEAT": caveat, "TIFFTAG_IMAGEDESCRIPTION": ESTIMATE}
    write_geotiff(out, grid, [(grid.whole, values)], dtype="float32", nodata=np.nan, tags=tags)
    warnings = [caveat]
    if untold := int((wet & ~told).sum()):
        warnings.append(
            f"{untold / wet.sum():.0%} of the flood on {dem.title} has no estimated depth: it lacks a height or a "
            "shore, or the ground there is as high as the shore. It still counts as flooded."
        )
    return Raster(
        name="estimated depth",
        role="flood_depth",
        date=flood.date,
        credit=dem.credit,
        path=str(out.resolve()),
        grid=grid,
        unit="m",
        assumptions=(
            f"The water's surface is as high as the nearest shore in {dem.title}, "
            f"read in cells of {cell_size_m(grid):.0f} m.",
        ),
        warnings=tuple(warnings),
    )


def water_level(heights: Floats, wet: Bools, dry: Bools, permanent: Bools) -> Floats:
    """The height of the nearest shore of the same body of water; NaN if there is none. A shore borders `dry`."""
    from scipy import ndimage

    shore = wet & ndimage.binary_dilation(dry) & ~np.isnan(heights)
    if not shore.any():
        return np.full(heights.shape, np.nan)
    # The waterline runs between the last wet cell and the first dry one.
    bank = dry & ndimage.binary_dilation(shore)
    level = (_mean_over(heights, shore) + _mean_over(heights, bank)) / 2
    nearest = tuple(ndimage.distance_transform_edt(~shore, return_distances=False, return_indices=True))
    bodies, _ = ndimage.label(wet | permanent, np.ones((3, 3), dtype=bool))
    joined = wet & (bodies[nearest] == bodies)
    # Averaged again, to soften the steps where one shore's reach meets another's.
    return np.where(joined, _mean_over(level[nearest], joined), np.nan)


def _mean_over(values: Floats, where: Bools) -> Floats:
    from scipy import ndimage

    total = ndimage.uniform_filter(np.where(where, values, 0), _SHORE_WINDOW, mode="constant")
    count = ndimage.uniform_filter(where.astype(np.float32), _SHORE_WINDOW, mode="constant")
    return total / np.maximum(count, 1e-6)
