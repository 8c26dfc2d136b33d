"""The area of a mask, by the published arithmetic: a closed form for the ellipsoid differs by more than 1e-6."""

from __future__ import annotations

from typing import TYPE_CHECKING

from aftermap.benchmarks.geodisaster.handles import Refusal

if TYPE_CHECKING:
    from collections.abc import Callable

    import numpy as np
    from affine import Affine
    from numpy.typing import NDArray
    from rasterio.crs import CRS


def mask_area_m2(mask: NDArray[np.bool_], transform: Affine, crs: CRS | None) -> float:
    """For deforestation and Sentinel-1: each row's first cell stands for the row, and a projected unit is a metre."""
    if not _known(crs).is_geographic:
        return int(mask.sum()) * abs(float(transform.determinant))
    measure, total = _geodesic_cells(transform), 0.0
    # Not sum(): since Python 3.12 it compensates for rounding, which the reference did not.
    for row, count in enumerate(mask.sum(axis=1).tolist()):
        if count:
            total += count * measure(row, 0)
    return total


def cell_areas_m2(crs: CRS | None, transform: Affine, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """For multi-hazard: every cell is measured, and a projected unit is converted."""
    import numpy as np

    crs = _known(crs)
    if not crs.is_geographic:
        return np.full(shape, abs(transform.determinant) * crs.linear_units_factor[1] ** 2)
    measure, (rows, columns) = _geodesic_cells(transform), shape
    # On a north-up grid, cells of a row differ only by how their longitudes round, so one of each width is measured.
    if transform.b == 0 and transform.d == 0:
        widths = np.diff(np.arange(columns + 1) * transform.a + transform.c)
        _, measured, kind = np.unique(widths, return_index=True, return_inverse=True)
    else:
        measured = kind = np.arange(columns)
    areas = np.array([[measure(row, column) for column in measured.tolist()] for row in range(rows)])
    return np.ascontiguousarray(areas[:, kind])


def _known(crs: CRS | None) -> CRS:
    if not crs:
        raise Refusal("The raster has no coordinate system, so its area cannot be measured.")
    return crs


def _geodesic_cells(transform: Affine) -> Callable[[int, int], float]:
    from pyproj import Geod

    ellipsoid = Geod(ellps="WGS84")
    a, b, c, d, e, f = transform[:6]

    def measure(row: int, column: int) -> float:
        corners = ((column, row), (column + 1, row), (column + 1, row + 1), (column, row + 1))
        longitudes = [x * a + y * b + c for x, y in corners]
        latitudes = [x * d + y * e + f for x, y in corners]
        return abs(ellipsoid.polygon_area_perimeter(longitudes, latitudes)[0])

    return measure
