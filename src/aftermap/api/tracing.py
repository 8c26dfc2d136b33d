"""Writing the roads or buildings of a mask to a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from warnings import catch_warnings, filterwarnings

from aftermap.api.context import Settings, announce, executor_for
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path
from aftermap.layers.loading import parse_layer_flag, read_event
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.plans.plan import Plan, Step

_DRIVERS = {".geojson": "GeoJSON", ".json": "GeoJSON", ".gpkg": "GPKG"}


def map_traced(
    mask: Path, what: str, out: Path, *, classes: Sequence[str] = (), settings: Settings = None
) -> dict[str, Any]:
    if out.suffix.lower() not in _DRIVERS:
        raise InputError(f"{out}: the name must end in .geojson or .gpkg.")
    if out.resolve() == mask.resolve():
        raise InputError(f"{out}: is the input. Write to another file.")
    announce("Reading the mask")
    event = read_event([], [parse_layer_flag(f"{what}={mask}")])
    if not isinstance(event.find(what), Raster):
        raise InputError(f"{mask}: holds features already. Give a mask, such as a GeoTIFF.")
    step = Step(id="traced", tool="trace", args={"mask": f"@{what}", "what": what, "classes": list(classes)})
    run = executor_for(event, settings).run(Plan(name=f"map_{what}", steps=[step], answer={}))
    traced = run.values["traced"]
    assert isinstance(traced, Features)
    _write(traced, out, what)
    warnings = [*run.warnings, *event.warnings]
    if traced.frame.pixels:
        warnings.append(f"{out.name}: its coordinates are the mask's columns and rows, not places on the Earth.")
    figures = {name: {"value": value, "unit": unit, "evidence": step.id} for name, value, unit in _figures(traced)}
    return {"file": str(out), "figures": figures, "assumptions": run.assumptions, "warnings": warnings}


def _figures(traced: Features) -> list[tuple[str, float, str]]:
    rows = traced.rows
    figures: list[tuple[str, float, str]] = []
    if traced.role == "roads":
        figures += [("lines", len(rows), "lines"), ("gaps_closed", int(rows["gap"].sum()), "gaps")]
    else:
        figures += [("buildings", len(rows), "buildings"), ("buildings_split", int(rows["split"].sum()), "buildings")]
    if "traced_length_m" in rows:
        figures.append(("road_km", float(rows["traced_length_m"].sum()) / 1000, "km"))
    if "traced_area_m2" in rows:
        figures.append(("footprint_area_m2", float(rows["traced_area_m2"].sum()), "m2"))
    return figures


def _write(traced: Features, out: Path, name: str) -> None:
    from pyogrio.errors import DataLayerError, DataSourceError

    with atomic_path(out) as unfinished, catch_warnings():
        filterwarnings("ignore", "'crs' was not provided")
        try:
            traced.to_geodataframe().to_file(unfinished, driver=_DRIVERS[out.suffix.lower()], layer=name)
        except (DataLayerError, DataSourceError) as error:
            raise InputError(f"{out}: cannot be written: {error}") from error
