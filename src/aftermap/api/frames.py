"""GeoDataFrames become files, so that they are read, hashed and verified like any other layer."""

import shutil
import sys
from pathlib import Path
from typing import Any

import shapely

from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path, hash_json
from aftermap.plans.cache import Cache
from aftermap.plans.evidence import Evidence

_FOLDER = "frames"


def is_geodataframe(value: object) -> bool:
    geopandas = sys.modules.get("geopandas")
    return geopandas is not None and isinstance(value, geopandas.GeoDataFrame | geopandas.GeoSeries)


def spill(frame: Any, name: str, cache: Cache) -> Path:
    frame = frame.to_frame("geometry") if frame.ndim == 1 else frame
    spare = [column for column in frame.select_dtypes("geometry") if column != frame.geometry.name]
    frame = frame.drop(columns=spare).rename(columns=str)
    if frame.crs is None:
        raise InputError(f"The GeoDataFrame given as {name} has no CRS. Set one with set_crs().")
    if frame.empty:
        raise InputError(f"The GeoDataFrame given as {name} has no rows.")
    content = hash_json([frame.to_wkb(hex=True).astype(str).to_json(orient="split"), frame.crs.to_wkt()])
    path = cache.folder / _FOLDER / content[:16] / f"{''.join(x for x in name if x.isalnum() or x == '_')}.gpkg"
    cache.hold([path.parent])
    if not path.exists():
        with atomic_path(path) as unfinished:
            try:
                _without_rings(frame).to_file(unfinished, layer=path.stem, layer_options={"FID": "aftermap_row"})
            except (RuntimeError, ValueError, TypeError) as error:
                raise InputError(f"The GeoDataFrame given as {name} cannot be stored: {error}") from error
    return path


def _without_rings(frame: Any) -> Any:
    """A LinearRing is no GeoPackage geometry, and crashes the writer."""
    shapes = frame.geometry.to_numpy().copy()
    rings = shapely.get_type_id(shapes) == shapely.GeometryType.LINEARRING
    shapes[rings] = [shapely.LineString(ring) for ring in shapes[rings]]
    return frame.set_geometry(shapes, crs=frame.crs)


def keep_frames(evidence: Evidence, folder: Path, cache: Cache) -> Evidence:
    """Copy the GeoDataFrames that a run used beside its evidence: the cache may be cleared before it is verified."""
    evidence = evidence.model_copy(deep=True)

    def kept(text: str) -> str:
        path = Path(text)
        if not path.is_relative_to(cache.folder / _FOLDER):
            return text
        with atomic_path(copy := folder / "inputs" / path.parent.name / path.name) as unfinished:
            shutil.copyfile(path, unfinished)
        return str(copy)

    for record in evidence.inputs:
        record.sources = [source | {"path": kept(source["path"])} for source in record.sources]
        for file in record.files:
            file.path = kept(file.path)
    return evidence
