"""A scene as a GeoPackage, one layer for each kind of ground and each result."""

import shutil
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Geometries
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path
from aftermap.layers.table import Features
from aftermap.reports.exports.styles import ZONE_TOTALS, style_table
from aftermap.reports.exports.zone_totals import zone_layer
from aftermap.reports.ground import affected_ground, unobserved_ground
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.polygons import polygon_parts

# The GeoPackage's own columns. SQLite compares names without case.
_RESERVED = ("fid", "geom", "geometry")
_SINGLE_TYPES = {"point": "Point", "line": "LineString", "polygon": "Polygon"}


def write_geopackage(path: Path, scene: Scene, summary: Summary | None = None) -> None:
    """Coordinates are WGS84, or columns and rows without a CRS in a pixel frame. `summary` gives zone totals."""
    from pyogrio import write_dataframe
    from pyogrio.errors import DataLayerError, DataSourceError

    layers = dict(_ground_layers(scene.footprint)) if scene.footprint is not None else {}
    layers |= scene.results()
    layers |= {name: next(_ground_layers(footprint))[1] for name, footprint in scene.change.items()}
    if summary is not None and (zones := zone_layer(summary, scene)) is not None:
        layers[ZONE_TOTALS] = zones
    # A GeoPackage without any layer does not open.
    layers = layers or {"affected": Features(rows=pd.DataFrame({"geometry": np.empty(0, dtype=object)}))}
    # Built elsewhere, because pyogrio takes a "!" in a path for an archive, and SQLite is slow on network drives.
    with atomic_path(path) as unfinished, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        built = Path(scratch) / "layers.gpkg"
        try:
            for name, layer in layers.items():
                _write_layer(built, name, layer)
            if len(styles := style_table(layers, scene.footprint)):
                write_dataframe(styles, built, layer="layer_styles", driver="GPKG", layer_options={"FID": "id"})
            shutil.copyfile(built, unfinished)
        except (DataLayerError, DataSourceError) as error:
            raise InputError(f"{path}: cannot be written: {error}") from error


def _ground_layers(footprint: Footprint) -> Iterator[tuple[str, Features]]:
    def layer(polygons: Geometries, **columns: object) -> Features:
        if not footprint.frame.pixels or footprint.frame.pixel_size_m:
            columns["area_km2"] = footprint.metric.areas(polygons) / 1e6
        return Features(rows=pd.DataFrame({**columns, "geometry": polygons}), frame=footprint.frame)

    classes, polygons = affected_ground(footprint)
    yield footprint.hazard.replace(" ", "_"), layer(polygons, band=pd.Categorical.from_codes(classes, footprint.legend))
    yield "not_observed", layer(unobserved_ground(footprint))
    if len(footprint.permanent):
        yield "permanent", layer(footprint.clip(footprint.permanent)[1])
    if footprint.area is not None:
        yield "area", layer(polygon_parts(np.array([footprint.area]))[1])


def _write_layer(path: Path, name: str, layer: Features) -> None:
    import geopandas
    import pyogrio

    attributes = layer.attributes
    columns = {
        column: _storable(values)
        for column, (_, values) in zip(_distinct_names(attributes.columns), attributes.items(), strict=True)
    }
    geometries = layer.geometries
    frame = geopandas.GeoDataFrame(
        pd.DataFrame(columns, index=attributes.index), geometry=geometries, crs=None if layer.frame.pixels else 4326
    )
    kind = _SINGLE_TYPES.get(layer.geometry_type)
    types = shapely.get_type_id(geometries)
    if (types == shapely.GeometryType.GEOMETRYCOLLECTION).any():
        kind = None
    multi = kind is not None and bool((types > shapely.GeometryType.POLYGON).any())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.write_dataframe(
            frame,
            path,
            layer=name,
            driver="GPKG",
            geometry_type=f"Multi{kind}" if multi else kind or "Unknown",
            promote_to_multi=multi,
            # Older QGIS releases warn about later versions.
            dataset_options={"VERSION": "1.2"},
        )


def _distinct_names(columns: Iterable[object]) -> list[str]:
    """A name that is taken gains a number, and never takes the name of another column."""
    wanted = [str(column) or "column" for column in columns]
    taken, others, names = set(_RESERVED), {name.casefold() for name in wanted}, []
    for name in wanted:
        chosen, number = name, 1
        while chosen.casefold() in taken or (chosen != name and chosen.casefold() in others):
            number += 1
            chosen = f"{name}_{number}"
        taken.add(chosen.casefold())
        names.append(chosen)
    return names


def _storable(values: pd.Series) -> pd.Series:
    """Numbers, truth values and times as they are; anything else as text."""
    if values.dtype == object:
        values = values.convert_dtypes()
    if values.dtype.kind in "biufM":
        return values
    return values.astype(object).map(str, na_action="ignore").astype(object).where(values.notna(), None)
