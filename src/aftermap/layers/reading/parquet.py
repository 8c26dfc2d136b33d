"""Reading GeoParquet, through pyarrow: pyogrio's GDAL comes without that driver."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Geometries
from aftermap.core.limits import require
from aftermap.grid.lonlat import WGS84
from aftermap.layers.reading.notes import Notes
from aftermap.layers.reading.overture import flattened, is_overture

_SHAPE_COLUMNS = ("geometry", "geom", "wkb_geometry", "the_geom")


def read_parquet(notes: Notes) -> tuple[str | None, dict[str, pd.Series], Geometries | None]:
    """The CRS, the columns and the geometry, if there is any."""
    import pyarrow
    from pyproj.exceptions import CRSError

    try:
        return _read(Path(notes.source.path), notes)
    except (pyarrow.ArrowException, OSError, UnicodeError, shapely.errors.ShapelyError) as error:
        raise notes.error(f"cannot be read; it may be cut short or damaged ({str(error).strip()})") from error
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, CRSError) as error:
        raise notes.error(f"is not valid GeoParquet ({error!r:.200}). Export it again, or as a GeoPackage.") from error


def _read(path: Path, notes: Notes) -> tuple[str | None, dict[str, pd.Series], Geometries | None]:
    from pyarrow.parquet import ParquetFile

    with path.open("rb") as stream:
        file = ParquetFile(stream)
        about = file.metadata
        require("features", about.num_rows, path)
        require("archive_bytes", sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups)), path)
        table = file.read(use_threads=False)
    table.validate(full=True)
    if written := (about.metadata or {}).get(b"geo"):
        geo = json.loads(written)
        name, shape_columns = geo["primary_column"], list(geo["columns"])
        crs = _crs(geo["columns"][name].get("crs", WGS84))
        if geo["columns"][name].get("edges", "planar") != "planar":
            notes.assume("its edges are great circles, and are taken as straight lines.")
    else:
        shape_columns = [x for x in table.column_names if x.lower() in _SHAPE_COLUMNS and _holds_bytes(table[x])][:1]
        name, crs = next(iter(shape_columns), None), None
    geometries = None if name is None else _geometries(table, name, path)
    indices = [x for x in table.column_names if re.fullmatch(r"__index_level_\d+__", x)]
    boxes = [x.name for x in table.schema if x.name.endswith("bbox") and x.type.num_fields]
    table = table.drop_columns(list({*shape_columns, *indices, *boxes}))
    if geometries is not None and is_overture(table.column_names):
        return crs, *flattened(table, geometries, notes)
    return crs, {column: _column(table[column]) for column in table.column_names}, geometries


def _crs(written: Any) -> str | None:
    """Only forms that cannot name a file."""
    from pyproj import CRS

    if written is None or (isinstance(written, str) and re.fullmatch(r"\w+:\w+", written)):
        return written
    crs = CRS.from_wkt(written) if isinstance(written, str) else CRS.from_json_dict(written)
    return WGS84 if crs.equals(WGS84, ignore_axis_order=True) else crs.to_wkt()


def _holds_bytes(values: Any) -> bool:
    return "binary" in str(getattr(values.type, "storage_type", values.type))


def _geometries(table: Any, name: str, path: Path) -> Geometries:
    if _holds_bytes(table[name]):
        return np.asarray(shapely.from_wkb(table[name].to_numpy(), on_invalid="fix"), dtype=object)
    import geopandas

    with path.open("rb") as stream:
        return np.asarray(geopandas.read_parquet(stream, columns=[name]).geometry.array, dtype=object)


def _column(values: Any) -> pd.Series:
    """Numbers as such, and anything else as text."""
    from pyarrow import types

    if types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if types.is_decimal(values.type) or types.is_floating(values.type):
        return pd.Series(values.cast("float64", safe=False).to_numpy())
    if types.is_integer(values.type) or (types.is_boolean(values.type) and not values.null_count):
        return pd.Series(values.to_numpy())
    if types.is_string(values.type) or types.is_large_string(values.type):
        texts = pd.Series(pd.array(values, dtype="str"))
        return texts.mask(texts == "")
    return pd.Series([_text(value) for value in values.to_pylist()], dtype="str")


def _text(value: Any) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else value.hex() if isinstance(value, bytes) else str(value)
