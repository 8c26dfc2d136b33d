"""Maps and labels as their files store them, with no meaning read into their values."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from aftermap.grid.frames import Frame
from aftermap.grid.gdal import gdal_cause, open_raster
from aftermap.layers.raster import Raster
from aftermap.layers.reading.files import read_file
from aftermap.layers.reading.formats import VECTOR_SUFFIXES, NotALayerError, decode, read_bytes
from aftermap.layers.reading.notes import Notes
from aftermap.layers.reading.placing import repaired
from aftermap.layers.reading.rasters import grid_and_bands
from aftermap.layers.reading.xbd import is_xbd
from aftermap.layers.source import Source
from aftermap.layers.table import Features

_COMPARED_CELLS = 512


def read_stored(source: Source, *, in_pixels: bool = False) -> tuple[Raster | Features, list[Features]]:
    """A raster or polygons, and the polygons that the same file marks as not observed."""
    path, notes = Path(source.path), Notes(source)
    if path.suffix.lower() not in VECTOR_SUFFIXES:
        return _raster(notes), []
    if in_pixels and path.suffix.lower() == ".json" and is_xbd(path):
        return _xbd_in_pixels(notes), []
    try:
        layers = [
            x for x in read_file(source)[0] if isinstance(x, Features) and x.geometry_type in ("polygon", "mixed")
        ]
    except NotALayerError as reason:
        raise notes.error(f"{reason}.") from None
    marked = [x for x in layers if x.role not in ("not_observed", "permanent_water", "area")] or layers
    if not marked or not (shapely.get_dimensions(marked[0].geometries) == 2).any():
        raise notes.error("holds no polygons. Only rasters and polygons can be scored.")
    if len(marked) > 1:
        raise notes.error(f"holds several layers. Pick one, as in {path.name}#{marked[0].name}.")
    return marked[0], [x for x in layers if x.role == "not_observed" and x is not marked[0]]


def _raster(notes: Notes) -> Raster:
    from rasterio.errors import RasterioError

    source = notes.source
    try:
        with open_raster(source.path) as dataset:
            grid, bands = grid_and_bands(dataset, notes)
            shape = tuple(min(side, _COMPARED_CELLS) for side in dataset.shape)
            seen = [dataset.read(band.index, out_shape=shape) for band in bands[:3] if len(bands) > 1]
            if not bands or not all(np.array_equal(seen[0], other) for other in seen):
                raise notes.error(f"has {len(bands)} different bands, so it is no mask. Pick one: {notes.title}#1.")
            zero_hidden = dataset.nodatavals[bands[0].index - 1] == 0
    except RasterioError as error:
        raise notes.error(f"cannot be read as a raster ({gdal_cause(error)})") from error
    if zero_hidden:
        notes.assume("its no-data value is 0, which in a mask means background; those cells are scored as such.")
    return Raster(
        path=source.path,
        grid=grid,
        bands=(bands[0],),
        gap_value=0.0 if zero_hidden else None,
        sources=(source,),
        assumptions=tuple(notes.assumptions),
    )


def _xbd_in_pixels(notes: Notes) -> Features:
    try:
        drawn = json.loads(decode(read_bytes(Path(notes.source.path)))[0])["features"]["xy"]
        shapes = shapely.from_wkt(np.array([each["wkt"] for each in drawn], dtype=object), on_invalid="fix")
        subtypes = [each["properties"].get("subtype") for each in drawn]
    except (ValueError, LookupError, TypeError, AttributeError, shapely.errors.GEOSException) as error:
        raise notes.error(f"is not a whole xBD label file ({error})") from error
    rows = pd.DataFrame({"subtype": subtypes, "geometry": repaired(shapes, None)})
    return Features(rows=rows, frame=Frame(True), sources=(notes.source,))
