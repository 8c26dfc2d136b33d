"""Making a water map from imagery."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aftermap.api.context import Settings, announce, event_warnings, executor_for
from aftermap.api.loading import load
from aftermap.api.map_files import check_order, check_outputs, files_of, read_unstated, save_copy
from aftermap.core.addresses import as_written
from aftermap.core.errors import InputError
from aftermap.layers.layer import Layer
from aftermap.layers.raster import Raster
from aftermap.layers.vocabulary import DECIBELS, LINEAR_POWER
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
    check_outputs(outputs, [given for given in (image, before, dem, permanent_water, clouds, clouds_before) if given])
    if depth and not dem:
        raise InputError(f"{depth}: depth is estimated from heights. Give a DEM with --dem.")
    if sensor is not None and sensor not in _ROLES:
        raise InputError(f"'{sensor}' is not a sensor. Choose radar or optical.")
    announce("Reading layers")
    check_order(image, before)
    unstated = [] if sensor else read_unstated(image)
    role = _ROLES[sensor] if sensor else _role_of(image, unstated)
    if before and not sensor and _role_of(before, read_unstated(before)) != role:
        raise InputError(
            f"{before}: is not from the same kind of sensor as {image}. Give two radar or two optical images."
        )
    layers = {f"{role}@after": image, f"{role}@before": before} if before else {role: image}
    masks = {f"not_observed@{date}": path for date, path in (("after", clouds), ("before", clouds_before)) if path}
    if masks and role != "optical":
        raise InputError(f"{image}: is a radar image, which sees through cloud. Leave the cloud masks out.")
    layers |= masks
    event = load(layers=layers | {k: v for k, v in {"dem": dem, "permanent_water": permanent_water}.items() if v})
    check_outputs(outputs, files_of(event))
    scene = event.find(role)
    # Nothing can be measured on a plain image, but it can still be mapped.
    measured = not (isinstance(scene, Raster) and scene.frame.pixels and not scene.frame.pixel_size_m)
    run = executor_for(event, settings).run(_plan(role, outputs, measured=measured))
    made = {name: run.values.get(step) for name, step in (("mask", "water"), ("likelihood", "likelihood"))}
    made["depth"] = flood.intensity if isinstance(flood := run.values.get("flood"), Footprint) else None
    for name, path in outputs.items():
        raster = made[name]
        assert isinstance(raster, Raster)
        save_copy(raster, path)
    return {
        **{name: as_written(path) for name, path in outputs.items()},
        "figures": {name: figure.model_dump() for name, figure in run.evidence.answer.items()},
        "assumptions": run.assumptions,
        "warnings": [*([] if sensor else _sensor_doubts(scene, unstated)), *run.warnings, *event_warnings(event)],
    }


def _role_of(image: Path, layers: list[Layer]) -> str:
    """Radar, unless the file is recognised as an optical image that is not just grey."""
    rasters = [each for each in layers if isinstance(each, Raster)]
    if any(each.role == "optical" and len(each.bands) > 1 for each in rasters):
        return "optical"
    if rasters and all(each.role not in _ROLES.values() and each.legend for each in rasters):
        raise InputError(
            f"{image}: is a mask of classes, not an image. Give it to `aftermap assess`, or state --sensor radar."
        )
    return "sar"


def _sensor_doubts(scene: Layer | None, unstated: list[Layer]) -> list[str]:
    """Uncalibrated values look the same in a radar image and in a grey photograph."""
    if not isinstance(scene, Raster) or scene.role != "sar" or scene.unit in (DECIBELS, LINEAR_POWER):
        return []
    if any(each.role == "sar" for each in unstated):
        return []
    return [
        f"{scene.title}: nothing shows that it is a radar image. If it is a grey photograph, this map marks dark "
        "ground, not water, and must not be used. Confirm radar with --sensor radar."
    ]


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
