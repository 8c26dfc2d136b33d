"""The figures of a flood mask: its area, its largest patch and its spread over a 4 by 4 grid."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np

from aftermap.benchmarks.geodisaster.calls import Result
from aftermap.benchmarks.geodisaster.families.area import mask_area_m2
from aftermap.benchmarks.geodisaster.families.sen1_flood.masks import Prediction
from aftermap.core.arrays import Bools

LARGEST = tuple(f"largest_component_{part}" for part in ("pixel_count", "area_m2", "centroid", "bbox"))
BY_PERCENTAGE, BY_PIXELS = ("flood_percentage", "flood_pixels"), ("flood_pixels", "flood_percentage")


def figures_of(prediction: Prediction) -> Result:
    flooded, valid = int(prediction.flood.sum()), int(prediction.valid.sum())
    area, patches = _area_m2(prediction.flood, prediction), int(prediction.labels.max())
    cells = _grid(prediction, flooded)
    concentration = share(max(cell["flood_pixels"] for cell in cells), flooded)
    return {
        "computed_flood_pixel_count": flooded,
        "computed_valid_pixel_count": valid,
        "computed_flood_percentage": share(flooded, valid, 100),
        "computed_flood_area_m2": None if area is None else round(area, 3),
        "computed_flood_area_km2": None if area is None else round(area / 1e6, 6),
        "area_status": _area_status(prediction.crs),
        "component_count": patches,
        "polygon_count": patches,
        **(_largest(prediction) if patches else dict.fromkeys(LARGEST)),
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


def _area_status(crs: Any) -> str:
    if not crs:
        return "area_unavailable_missing_crs"
    return "wgs84_ellipsoidal_cell_sum_v1" if crs.is_geographic else "projected_affine_determinant_cell_sum_v1"


def _coordinates(prediction: Prediction, cols: Any, rows: Any) -> tuple[Any, Any]:
    a, b, c, d, e, f = prediction.transform[:6]
    return cols * a + rows * b + c, cols * d + rows * e + f


def _area_m2(mask: Bools, prediction: Prediction) -> float | None:
    return mask_area_m2(mask, prediction.transform, prediction.crs) if prediction.crs else None


def _largest(prediction: Prediction) -> Result:
    patch = prediction.labels == np.argmax(np.bincount(prediction.labels[prediction.flood]))
    rows, cols = np.nonzero(patch)
    area = _area_m2(patch, prediction)
    centre = _coordinates(prediction, cols.mean() + 0.5, rows.mean() + 0.5)
    xs, ys = _coordinates(prediction, np.array([cols.min(), cols.max() + 1]), np.array([[rows[0]], [rows[-1] + 1]]))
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
