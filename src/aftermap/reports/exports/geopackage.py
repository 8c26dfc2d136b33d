"""A scene as a GeoPackage, one layer for each kind of ground and each result."""

import shutil
import sqlite3
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Geometries
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path
from aftermap.grid.packed import built, measured, types_of
from aftermap.layers.table import Features
from aftermap.plans.shedding import shed
from aftermap.reports.exports.bulk_rows import can_fill, fill_layer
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
# From this many rows, GDAL only sets a layer up.
_MANY_ROWS = 2000


def layers_of(scene: Scene, summary: Summary | None) -> dict[str, Features]:
    """Coordinates are WGS84, or columns and rows without a CRS in a pixel frame. `summary` gives zone totals."""
    layers = dict(_ground_layers(scene.footprint, scene.patches)) if scene.footprint is not None else {}
    layers |= scene.results()
    layers |= {name: next(_ground_layers(footprint))[1] for name, footprint in scene.change.items()}
    if summary is not None and (zones := zone_layer(summary, scene)) is not None:
        layers[ZONE_TOTALS] = zones
    # A GeoPackage without any layer does not open.
    return layers or {"affected": Features(rows=pd.DataFrame({"geometry": np.empty(0, dtype=object)}))}


def write_layers(path: Path, layers: Mapping[str, Features], footprint: Footprint | None) -> None:
    """It prepares and overlays no geometry, so it may run beside other work on the same layers."""
    from pyogrio import write_dataframe
    from pyogrio.errors import DataLayerError, DataSourceError

    # Built elsewhere, because pyogrio takes a "!" in a path for an archive, and SQLite is slow on network drives.
    with atomic_path(path) as unfinished, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        draft = Path(scratch) / "layers.gpkg"
        try:
            for name, layer in layers.items():
                _write_layer(draft, name, layer)
                shed([layer])
            if len(styles := style_table(layers, footprint)):
                write_dataframe(styles, draft, layer="layer_styles", driver="GPKG", layer_options={"FID": "id"})
            shutil.move(draft, unfinished)
        except (DataLayerError, DataSourceError, sqlite3.Error) as error:
            raise InputError(f"{path}: cannot be written: {error}") from error


def _ground_layers(footprint: Footprint, patches: Features | None = None) -> Iterator[tuple[str, Features]]:
    def layer(polygons: Geometries, **columns: object) -> Features:
        if not footprint.frame.pixels or footprint.frame.pixel_size_m:
            columns["area_km2"] = footprint.metric.areas(polygons) / 1e6
        return Features(rows=pd.DataFrame({**columns, "geometry": polygons}), frame=footprint.frame)

    if patches is not None and _are_all_of(footprint, patches):
        bands = pd.Categorical.from_codes(np.repeat(footprint.classes[:1], len(patches)), footprint.legend)
        affected = patches.with_attributes(pd.DataFrame({"band": bands, "area_km2": patches.column("area_km2")}))
    else:
        classes, polygons = affected_ground(footprint)
        affected = layer(polygons, band=pd.Categorical.from_codes(classes, footprint.legend))
    yield footprint.hazard.replace(" ", "_"), affected
    yield "not_observed", layer(unobserved_ground(footprint))
    if len(footprint.permanent):
        yield "permanent", layer(footprint.clip(footprint.permanent)[1])
    if footprint.area is not None:
        yield "area", layer(polygon_parts(np.array([footprint.area]))[1])


def _are_all_of(footprint: Footprint, patches: Features) -> bool:
    """Whether these are its ground of one class, already dissolved and measured."""
    if "area_km2" not in patches.header or not len(footprint.classes) or np.ptp(footprint.classes):
        return False
    polygons, whole = patches.shapes, shapely.area(footprint.pieces_in_area[1]).sum()
    single = (types_of(polygons) == shapely.GeometryType.POLYGON).all()
    return bool(single and np.isclose(measured(shapely.area, polygons).sum(), whole, rtol=1e-10, atol=0))


def _write_layer(path: Path, name: str, layer: Features) -> None:
    import geopandas
    import pyogrio

    attributes, geometries = layer.attributes, layer.shapes
    columns = [values.convert_dtypes() if values.dtype == object else values for _, values in attributes.items()]
    in_bulk = len(layer) >= _MANY_ROWS and can_fill(columns, geometries)
    rows = slice(0 if in_bulk else None)
    named = zip(_distinct_names(attributes.columns), columns, strict=True)
    frame = geopandas.GeoDataFrame(
        pd.DataFrame({name: _storable(values.iloc[rows]) for name, values in named}, index=attributes.index[rows]),
        geometry=built(geometries[rows]),
        crs=None if layer.frame.pixels else 4326,
    )
    kind = _SINGLE_TYPES.get(layer.geometry_type)
    types = types_of(geometries)
    if (types == shapely.GeometryType.GEOMETRYCOLLECTION).any():
        kind = None
    multi = kind is not None and bool((types > shapely.GeometryType.POLYGON).any())
    with ExitStack() as quiet:
        if layer.frame.pixels:
            quiet.enter_context(warnings.catch_warnings())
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
    if in_bulk:
        stored = [values if _is_labelled(values) else _storable(values) for values in columns]
        fill_layer(path, name, stored, geometries, multi=multi)


def _is_labelled(values: pd.Series) -> bool:
    """Whether it is text as it stands."""
    labels = values.cat.categories if isinstance(values.dtype, pd.CategoricalDtype) else values
    return isinstance(labels.dtype, pd.StringDtype)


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
    if values.dtype.kind in "biufM":
        return values
    return values.astype(object).map(str, na_action="ignore").astype(object).where(values.notna(), None)
