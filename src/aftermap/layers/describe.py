"""What `inspect` says of a layer."""

from typing import Any

from aftermap.core.errors import InputError
from aftermap.grid.lonlat import lonlat_bounds, parse_crs
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.layers.layer import Layer
from aftermap.layers.model import Model
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features, Table
from aftermap.layers.vocabulary import columns_of


def describe_layer(layer: Layer, *, runner: Runner = IN_PROCESS) -> dict[str, Any]:
    """Plain JSON values. A raster is read through, so damage anywhere in it is an InputError."""
    entry: dict[str, Any] = {
        "name": layer.name,
        "role": layer.role,
        "kind": layer.kind,
        "file": layer.sources[0].path if layer.sources else None,
        "crs": None,
        "bounds": None,
        "count": None,
        "unit": None,
        "date": layer.date,
        "credit": layer.credit,
        "legend": {},
        "columns": [],
    }
    if isinstance(layer, Raster):
        entry |= _raster(layer, runner)
    elif isinstance(layer, Table):
        entry |= _table(layer)
    elif isinstance(layer, Model):
        legend = {str(at): name for at, name in enumerate(layer.legend)}
        entry |= {"count": len(legend), "bands": list(layer.bands), "legend": legend}
    return entry | {"assumptions": list(layer.assumptions), "warnings": list(layer.warnings)}


def _raster(raster: Raster, runner: Runner) -> dict[str, Any]:
    bands = [raster.statistics(band, runner=runner) for band in range(len(raster.bands))]
    if not any(band.count for band in bands):
        raise InputError(f"{raster.path}: has no valid cell: every one is no data.")
    bounds = raster.grid.bounds()
    return {
        "crs": _crs_name(raster.grid.crs),
        "bounds": list(bounds) if bounds else None,
        **vars(bands[0]),
        "unit": raster.unit,
        "shape": list(raster.grid.shape),
        "bands": [band.name or f"band {band.index}" for band in raster.bands],
        "legend": {str(value): name for value, name in raster.legend.items()},
    }


def _table(table: Table) -> dict[str, Any]:
    entry: dict[str, Any] = {"count": len(table), "units": dict(table.units)}
    if isinstance(table, Features):
        bounds = None if table.frame.pixels else lonlat_bounds(table.geometries)
        summary = table.summary()
        entry |= {
            "crs": _crs_name(table.crs),
            "bounds": list(bounds) if bounds else None,
            "geometry": table.geometry_type,
            "without_location": int(table.rows["geometry"].isna().sum()),
            "columns": [name for name in columns_of(table.role) if name in table.rows],
            "totals": {name: total for name, total in summary["totals"].items() if table.units[name] == "people"},
            "classes": summary["classes"],
        }
    return entry


def _crs_name(crs: str | None) -> str | None:
    """A code such as EPSG:4326 where there is one."""
    code = parse_crs(crs).to_authority() if crs else None
    return ":".join(code) if code else crs
