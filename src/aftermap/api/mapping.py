"""Making a water map from imagery."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aftermap.api.context import Settings, announce, event_warnings, executor_for
from aftermap.api.loading import load
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path
from aftermap.layers.raster import Raster
from aftermap.plans.plan import Plan, Step
from aftermap.spatial.footprint import Footprint

_AREAS = {"affected_area_km2": "$area.exposed", "unobserved_area_km2": "$area.unobserved"}
_ROLES = {"radar": "sar", "optical": "optical"}


def map_water(
    image: Path,
    out: Path,
    *,
    before: Path | None = None,
    dem: Path | None = None,
    permanent_water: Path | None = None,
    clouds: Path | None = None,
    clouds_before: Path | None = None,
    likelihood: Path | None = None,
    depth: Path | None = None,
    sensor: str | None = None,
    settings: Settings = None,
) -> dict[str, Any]:
    """Write the mask to `out`; `likelihood` and `depth` name further files to write. `sensor` is radar or optical."""
    outputs = {name: path for name, path in {"mask": out, "likelihood": likelihood, "depth": depth}.items() if path}
    _check_outputs(outputs, [given for given in (image, before, dem, permanent_water, clouds, clouds_before) if given])
    if depth and not dem:
        raise InputError(f"{depth}: depth is estimated from heights. Give a DEM with --dem.")
    if sensor is not None and sensor not in _ROLES:
        raise InputError(f"'{sensor}' is not a sensor. Choose radar or optical.")
    announce("Reading layers")
    role = _ROLES[sensor] if sensor else _role_of(image)
    if before and not sensor and _role_of(before) != role:
        raise InputError(
            f"{before}: is not from the same kind of sensor as {image}. Give two radar or two optical images."
        )
    layers = {f"{role}@after": image, f"{role}@before": before} if before else {role: image}
    masks = {f"not_observed@{date}": path for date, path in (("after", clouds), ("before", clouds_before)) if path}
    if masks and role != "optical":
        raise InputError(f"{image}: is a radar image, which sees through cloud. Leave the cloud masks out.")
    layers |= masks
    event = load(layers=layers | {k: v for k, v in {"dem": dem, "permanent_water": permanent_water}.items() if v})
    scene = event.find(role)
    # Nothing can be measured on a plain image, but it can still be mapped.
    measured = not (isinstance(scene, Raster) and scene.frame.pixels and not scene.frame.pixel_size_m)
    run = executor_for(event, settings).run(_plan(role, outputs, measured=measured))
    made = {name: run.values.get(step) for name, step in (("mask", "water"), ("likelihood", "likelihood"))}
    made["depth"] = flood.intensity if isinstance(flood := run.values.get("flood"), Footprint) else None
    for name, path in outputs.items():
        raster = made[name]
        assert isinstance(raster, Raster)
        with atomic_path(path) as unfinished:
            shutil.copyfile(raster.path, unfinished)
    return {
        **{name: str(path) for name, path in outputs.items()},
        "figures": {name: figure.model_dump() for name, figure in run.evidence.answer.items()},
        "assumptions": run.assumptions,
        "warnings": [*run.warnings, *event_warnings(event)],
    }


def _check_outputs(outputs: Mapping[str, Path], inputs: list[Path]) -> None:
    taken = {given.resolve(): "an input" for given in inputs}
    for name, path in outputs.items():
        if path.suffix.lower() not in (".tif", ".tiff"):
            raise InputError(f"{path}: the {name} is a GeoTIFF, so its name must end in .tif.")
        if path.resolve() in taken:
            raise InputError(f"{path}: is {taken[path.resolve()]}. Write the {name} to another file.")
        taken[path.resolve()] = f"the {name}"


def _role_of(image: Path) -> str:
    """Radar, unless the file is recognised as an optical image that is not just grey."""
    try:
        layers = load(image).layers
    except InputError:
        # Reading it as radar gives the error, if there still is one.
        return "sar"
    coloured = (isinstance(each, Raster) and each.role == "optical" and len(each.bands) > 1 for each in layers)
    return "optical" if any(coloured) else "sar"


def _plan(role: str, outputs: Mapping[str, Path], *, measured: bool) -> Plan:
    args: dict[str, Any] = {"image": f"@{role}", "before": f"@{role}@before?", "dem": "@dem?"}
    if role == "optical":
        args |= {"clouds": "@not_observed?", "clouds_before": "@not_observed@before?"}
    steps = [Step(id="water", tool="map_water", args=args | {"permanent_water": "@permanent_water?"})]
    if "likelihood" in outputs:
        steps.append(Step(id="likelihood", tool="map_water", args=args | {"likelihood": True}))
    if measured or "depth" in outputs:
        extent = {"flood": "$water", "dem": "@dem?"} | ({"estimate_depth": True} if "depth" in outputs else {})
        steps.append(Step(id="flood", tool="flood_extent", args=extent))
        steps.append(Step(id="area", tool="hazard_area", args={"hazard": "$flood"}))
    return Plan(name="map_water", steps=steps, answer=_AREAS if measured else {})
