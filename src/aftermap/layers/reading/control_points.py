"""Whether a raster is placed by control points, and how well."""

from typing import Any

import numpy as np

from aftermap.layers.reading.formats import UnusableRasterError
from aftermap.layers.reading.notes import Notes
from aftermap.layers.reading.sizes import check_raster

# Of the raster's longer side.
_WORST_MISFIT = 0.05


def needs_warping(dataset: Any, notes: Notes) -> bool:
    points, crs = dataset.gcps
    if not (dataset.transform.is_identity and points) or any("complex" in dtype for dtype in dataset.dtypes):
        return False
    from aftermap.grid.warping import misfit_cells

    check_raster(dataset, notes.source.path)
    if not crs or notes.source.crs:
        cause = "cannot be given another CRS" if crs else "have no CRS"
        raise notes.error(f"its control points {cause}. Warp it first, with gdalwarp -s_srs.", UnusableRasterError)
    places = np.array([(point.col, point.row, point.x, point.y) for point in points], dtype=float)
    spread = np.isfinite(places).all() and all(
        np.linalg.matrix_rank(pairs - pairs[0]) == 2 for pairs in (places[:, :2], places[:, 2:])
    )
    misfit = misfit_cells(dataset) if spread else np.inf
    if not misfit <= _WORST_MISFIT * max(dataset.shape):
        raise notes.error(
            f"its {len(points)} control points are too few, in one line, or contradict each other. "
            "Georeference it again.",
            UnusableRasterError,
        )
    notes.warn(
        f"is warped by its {len(points)} control points, which the fit misses by {misfit:.1f} cells (RMS). It is not "
        "corrected for terrain, so positions may be further off in hills."
    )
    return True
