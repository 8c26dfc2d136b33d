"""A colour chip on which places given in longitude and latitude can be drawn."""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import rasterio
import shapely
from rasterio.features import rasterize

from aftermap.benchmarks.geodisaster.families.pictures import stretched
from aftermap.benchmarks.geodisaster.families.routing.package import Vertices
from aftermap.benchmarks.geodisaster.handles import Refusal
from aftermap.core.arrays import Bools, Floats
from aftermap.grid.gdal import open_raster


class Chip:
    def __init__(self, path: Path) -> None:
        try:
            # Another format could name further files, which no card declares.
            with open_raster(path, driver="GTiff") as file:
                if file.count < 3 or not file.crs:
                    raise Refusal(f"{path.name}: it needs three bands and a coordinate system.")
                bands, crs, self._transform = file.read([1, 2, 3]), file.crs, file.transform
        except rasterio.errors.RasterioError as error:
            raise Refusal(f"{path.name}: cannot be read as a GeoTIFF ({error}).") from error
        filled = np.nan_to_num(bands)
        if filled.min() < 0 or filled.max() > 255:
            filled = np.array([stretched(band.astype(float), np.isfinite(band)) for band in bands])
        self.pixels = np.dstack(list(filled)).astype(np.uint8)
        self.height, self.width = self.pixels.shape[:2]
        self._project = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform

    def place(self, lines: Sequence[Vertices]) -> list[Vertices]:
        """Each line in columns and rows."""
        xs, ys = self._projected(np.array(list(chain(*lines)), dtype=float).reshape(-1, 2)).T
        a, b, c, d, e, f = (~self._transform)[:6]
        points = np.column_stack((xs * a + ys * b + c, xs * d + ys * e + f)).tolist()
        return [points[start:end] for start, end in pairwise(accumulate(map(len, lines), initial=0))]

    def meets(self, line: Vertices) -> bool:
        """By its bounding box, which is the published test of whether a line was drawn."""
        if not line:
            return False
        cols, rows = zip(*line, strict=True)
        return max(cols) >= 0 and min(cols) < self.width and max(rows) >= 0 and min(rows) < self.height

    def touched(self, geometries: Sequence[Any]) -> Bools:
        shapes = [shapely.geometry.shape(each) for each in geometries if each]
        shapes = [shapely.transform(each, self._projected) for each in shapes if not each.is_empty]
        if not shapes:
            return np.zeros((self.height, self.width), bool)
        burnt = rasterize(shapes, (self.height, self.width), transform=self._transform, all_touched=True, dtype="uint8")
        return np.asarray(burnt, dtype=bool)

    def _projected(self, points: Floats) -> Floats:
        return np.column_stack(self._project(points[:, 0], points[:, 1]))
