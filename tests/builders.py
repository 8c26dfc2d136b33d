"""Small files and layers with known contents, in an equal-area projection where metres are exact."""

import geopandas
import numpy as np
import pandas as pd
import rasterio
import shapely
from affine import Affine

from aftermap.grid.grid import Grid
from aftermap.grid.lonlat import to_lonlat
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features

# Near its origin, lengths and areas in this CRS are those on the ellipsoid.
METRES = "+proj=laea +lat_0=45 +lon_0=10 +datum=WGS84 +units=m"


def write_raster(path, values, *, cell=100, west=0, north=0, crs=METRES, nodata=None, dtype="float32", bands=None):
    """Rows run south from `north`, so the first cell is box(0, -100, 100, 0)."""
    values = np.array(values, dtype=dtype, ndmin=3)
    count, height, width = values.shape
    placed = {"crs": crs, "transform": Affine(cell, 0, west, 0, -cell, north)} if crs else {}
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=dtype, nodata=nodata, **placed) as dataset:
        dataset.write(values)
        if bands:
            dataset.descriptions = bands
    return path


def write_features(path, geometries, *, crs=METRES, to_crs=None, **columns):
    frame = geopandas.GeoDataFrame(columns, geometry=list(geometries), crs=crs)
    # GeoJSON cannot name a custom CRS.
    to_crs = to_crs or (4326 if path.suffix == ".geojson" and crs == METRES else None)
    (frame.to_crs(to_crs) if to_crs else frame).to_file(path)
    return path


def raster(path, values, *, role=None, unit=None, legend=None, gap_value=None, **placement):
    """A raster layer made without the reader."""
    with rasterio.open(write_raster(path, values, **placement)) as dataset:
        grid = Grid(dataset.shape, tuple(dataset.transform)[:6], dataset.crs.to_wkt() if dataset.crs else None)
    described = {"role": role, "unit": unit, "legend": legend or {}, "gap_value": gap_value}
    return Raster(name=path.stem, path=str(path), grid=grid, **described)


def features(geometries, *, role=None, crs=METRES, units=None, **columns):
    """A feature layer made without the reader; columns are taken as they are given."""
    placed = to_lonlat(np.array([*geometries, None], dtype=object)[:-1], crs)
    rows = pd.DataFrame({**columns, "geometry": placed})
    return Features(name=role or "features", role=role, rows=rows, units=units or {}, crs=crs)


def line(*points):
    return shapely.LineString(points)
