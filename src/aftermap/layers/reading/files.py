"""One file to its layers, by the reader for its format."""

from pathlib import Path

from aftermap.core.errors import InputError
from aftermap.layers.layer import Layer
from aftermap.layers.reading import formats
from aftermap.layers.reading.formats import NOT_A_LAYER, NotALayerError
from aftermap.layers.source import Source


def read_file(source: Source) -> tuple[list[Layer], list[str]]:
    """The layers, and notes on what in the file was left out."""
    from aftermap.grid.gdal import open_raster
    from aftermap.grid.grid import Grid
    from aftermap.grid.lonlat import to_lonlat
    from aftermap.layers.raster import Raster
    from aftermap.layers.table import Features
    from aftermap.layers.vocabulary import ROLES

    path = Path(source.path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    role = source.role or (path.stem if path.stem in ROLES else {"aoi": "area"}.get(path.stem))
    if path.suffix in formats.RASTER_SUFFIXES:
        with open_raster(path) as dataset:
            grid = Grid(dataset.shape, tuple(dataset.transform)[:6], dataset.crs.to_wkt() if dataset.crs else None)
        return [Raster(name=path.stem, role=role, sources=(source,), path=str(path), grid=grid)], []
    if path.suffix not in (".geojson", ".gpkg", ".shp"):
        raise NotALayerError(NOT_A_LAYER)
    import pandas as pd
    import pyogrio

    frame = pyogrio.read_dataframe(path)
    rows = pd.DataFrame(frame.drop(columns="geometry"))
    rows["geometry"] = to_lonlat(frame.geometry.to_numpy(), frame.crs.to_wkt())
    return [Features(name=path.stem, role=role, sources=(source,), rows=rows)], []
