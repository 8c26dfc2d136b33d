"""Placing a raster by its control points, a window at a time and without a copy on disk."""

from typing import Any

import numpy as np
from rasterio.transform import GCPTransformer
from rasterio.vrt import WarpedVRT


class _Warped(WarpedVRT):  # type: ignore[misc]
    def tags(self, *args: Any, **options: Any) -> Any:
        """GDAL does not hand the file's tags on."""
        band = args[0] if args else options.get("bidx", 0)
        return {} if band > self.src_dataset.count else self.src_dataset.tags(*args, **options)


def warped(dataset: Any) -> Any:
    """North up, in the CRS of the points. Each cell is the nearest stored one; around the scene there is no data."""
    dtype, margin = np.dtype(dataset.dtypes[0]), dict[str, Any]()
    if dataset.nodata is None and dataset.colorinterp[-1].name != "alpha":
        # GDAL takes transparency for a mask only in these layouts.
        if dtype in (np.uint8, np.uint16) and dataset.count in (1, 3):
            margin = {"add_alpha": True}
        else:
            margin = {"dtype": np.promote_types(dtype, np.float32).name, "nodata": np.nan}
    return _Warped(dataset, src_crs=dataset.gcps[1], crs=dataset.gcps[1], **margin)


def misfit_cells(dataset: Any) -> float:
    """The root mean square distance between where the control points say they are and where the warp puts them."""
    points = dataset.gcps[0]
    with GCPTransformer(points) as transformer:
        rows, cols = transformer.rowcol([point.x for point in points], [point.y for point in points], op=lambda x: x)
    apart = np.hypot(np.subtract(rows, [x.row for x in points]), np.subtract(cols, [x.col for x in points]))
    return float(np.sqrt(np.mean(apart**2)))
