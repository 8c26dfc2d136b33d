"""Reading a large GeoPackage or FlatGeobuf through Arrow, which makes no Python object for each cell."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Geometries

_LARGE_BYTES = 4 * 2**20
# These come through Arrow exactly as they do a row at a time. Dates, lists, curves and heights do not.
_PLAIN_FIELDS = {(kind, "OFSTNone") for kind in ("OFTString", "OFTInteger", "OFTInteger64", "OFTReal")}
_PLAIN_SHAPES = {
    "Unknown",
    *(f"{multi}{kind}" for multi in ("", "Multi") for kind in ("Point", "LineString", "Polygon")),
}


def read_batches(address: str | bytes, layer: str) -> tuple[str | None, dict[str, pd.Series], Geometries] | None:
    """The CRS, columns and geometry. None leaves the file, and the wording of any fault in it, to the plain reader."""
    if not (isinstance(address, str) and address.lower().endswith((".gpkg", ".fgb")) and find_spec("pyarrow")):
        return None
    try:
        return _read(address, layer) if Path(address).stat().st_size >= _LARGE_BYTES else None
    except Exception:
        return None


def _read(address: str, layer: str) -> tuple[str | None, dict[str, pd.Series], Geometries] | None:
    import pyarrow
    from pyogrio import read_info
    from pyogrio.raw import open_arrow

    info = read_info(address, layer=layer)
    kinds = set(zip(info["ogr_types"], info["ogr_subtypes"], strict=True))
    if not kinds <= _PLAIN_FIELDS or info["geometry_type"] not in _PLAIN_SHAPES:
        return None
    shapes, batches = [], []
    with open_arrow(address, layer=layer, use_pyarrow=True) as (meta, reader):
        name = meta["geometry_name"] or "wkb_geometry"
        for batch in reader:
            shapes.append(shapely.from_wkb(batch[name].to_numpy(zero_copy_only=False), on_invalid="fix"))
            batches.append(batch.drop_columns(name))
    geometries = np.concatenate(shapes)
    # A stream that meets damage may simply end.
    if len(geometries) != info["features"]:
        return None
    table = pyarrow.Table.from_batches(batches)
    table.validate(full=True)
    return meta["crs"], {str(field): _column(table[field]) for field in meta["fields"]}, geometries


def _column(values: Any) -> pd.Series:
    if str(values.type) in ("int32", "int64", "double"):
        return pd.Series(values.to_numpy())
    if str(values.type) != "string":
        raise TypeError(f"{values.type} is not plain")
    texts = pd.Series(pd.array(values, dtype="str"))
    return texts.mask(texts == "")
