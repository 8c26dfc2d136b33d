"""The figures of a flood mask: its area, its largest patch and its spread over a 4 by 4 grid."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pyproj

from aftermap.benchmarks.geodisaster.calls import Result
from aftermap.benchmarks.geodisaster.families.sen1_flood.masks import Prediction
from aftermap.core.arrays import Bools, Floats

LARGEST = tuple(f"largest_component_{part}" for part in ("pixel_count", "area_m2", "centroid", "bbox"))
BY_PERCENTAGE, BY_PIXELS = ("flood_percentage", "flood_pixels"), ("flood_pixels", "flood_percentage")


def figures_of(prediction: Prediction) -> Result:
    flooded, valid = int(prediction.flood.sum()), int(prediction.valid.sum())
    row_areas, status = _row_areas(prediction)
    area, patches = _area_m2(prediction.flood, row_areas), int(prediction.labels.max())
    cells = _grid(prediction, flooded)
    concentration = share(max(cell["flood_pixels"] for cell in cells), flooded)
    return {
        "computed_flood_pixel_count": flooded,
        "computed_valid_pixel_count": valid,
        "computed_flood_percentage": share(flooded, valid, 100),
        "computed_flood_area_m2": None if area is None else round(area, 3),
        "computed_flood_area_km2": None if area is None else round(area / 1e6, 6),
        "area_status": status,
        "component_count": patches,
        "polygon_count": patches,
        **(_largest(prediction, row_areas) if patches else dict.fromkeys(LARGEST)),
        "grid_4x4": cells,
        "top_3_grid_cells": ranked(cells, BY_PERCENTAGE)[:3],
        "concentration_score": concentration,
        "spatial_pattern": "localized" if concentration >= 0.5 else "dispersed",
        "prediction_threshold": round(prediction.threshold, 8),
        "prediction_score": "min_band_backscatter",
    }


def share(part: int, whole: int, scale: int = 1) -> float:
    return round(part / whole * scale, 6) if whole else 0.0


def ranked(cells: Iterable[Mapping[str, Any]], keys: tuple[str, str]) -> list[Mapping[str, Any]]:
    """Ties go to the highest id: the published sort reverses the whole key."""
    return sorted(cells, key=lambda cell: (cell[keys[0]], cell[keys[1]], cell["cell_id"]), reverse=True)


def _row_areas(prediction: Prediction) -> tuple[Floats | None, str]:
    transform, height = prediction.transform, len(prediction.flood)
    if not prediction.crs:
        return None, "area_unavailable_missing_crs"
    if not prediction.crs.is_geographic:
        # As published, the unit is taken to be the metre.
        return np.full(height, abs(transform.determinant)), "projected_affine_determinant_cell_sum_v1"
    # Geodesic edges, not parallels as in spatial/metric.py: the difference exceeds the scorer's tolerance.
    measure = pyproj.Geod(ellps="WGS84").polygon_area_perimeter
    lons, lats = coordinates(prediction, np.array([0, 1, 1, 0]), np.arange(height)[:, None] + [0, 0, 1, 1])
    return np.array([abs(measure(*cell)[0]) for cell in zip(lons, lats, strict=True)]), "wgs84_ellipsoidal_cell_sum_v1"


def coordinates(prediction: Prediction, cols: Any, rows: Any) -> tuple[Any, Any]:
    a, b, c, d, e, f = prediction.transform[:6]
    return cols * a + rows * b + c, cols * d + rows * e + f


def _area_m2(mask: Bools, row_areas: Floats | None) -> float | None:
    # A running sum from the top row, because the order of addition can move the third decimal.
    return None if row_areas is None else float(np.cumsum(mask.sum(axis=1) * row_areas)[-1])


def _largest(prediction: Prediction, row_areas: Floats | None) -> Result:
    patch = prediction.labels == np.argmax(np.bincount(prediction.labels[prediction.flood]))
    rows, cols = np.nonzero(patch)
    area = _area_m2(patch, row_areas)
    centre = coordinates(prediction, cols.mean() + 0.5, rows.mean() + 0.5)
    xs, ys = coordinates(prediction, np.array([cols.min(), cols.max() + 1]), np.array([[rows[0]], [rows[-1] + 1]]))
    places = [[round(float(value), 8) for value in each] for each in (centre, (xs.min(), ys.min(), xs.max(), ys.max()))]
    return dict(zip(LARGEST, (len(rows), None if area is None else round(area, 3), *places), strict=True))


def _grid(prediction: Prediction, total: int) -> list[Result]:
    height, width = prediction.flood.shape
    cells = []
    for row, col in product(range(1, 5), repeat=2):
        window = np.s_[(row - 1) * height // 4 : row * height // 4, (col - 1) * width // 4 : col * width // 4]
        valid, flooded = int(prediction.valid[window].sum()), int(prediction.flood[window].sum())
        counts = {"cell_id": f"R{row}_C{col}", "row": row, "col": col, "valid_pixels": valid, "flood_pixels": flooded}
        shares = {"flood_percentage": share(flooded, valid, 100), "fraction_of_total_flood": share(flooded, total)}
        cells.append(counts | shares)
    return cells
