"""Making a mask from imagery with a segmentation model."""

import shutil
from pathlib import Path
from typing import Any

from aftermap.api.context import Settings, announce, event_warnings, executor_for
from aftermap.api.loading import load
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path
from aftermap.layers.raster import Raster
from aftermap.perception.segmentation.card import Imagery, ModelCard
from aftermap.perception.segmentation.hub import model_folder
from aftermap.perception.segmentation.legends import HAZARD_ROLES
from aftermap.perception.segmentation.networks import trusting
from aftermap.plans.plan import Plan, Step

_SENSORS = ("sar", "optical")


def map_segment(
    image: Path,
    model: str,
    out: Path,
    *,
    before: Path | None = None,
    sensor: str | None = None,
    trust_model: bool = False,
    settings: Settings = None,
) -> dict[str, Any]:
    if out.suffix.lower() not in (".tif", ".tiff"):
        raise InputError(f"{out}: the mask is a GeoTIFF, so its name must end in .tif.")
    if sensor not in (None, *_SENSORS):
        raise InputError(f"--sensor {sensor}: choose sar or optical.")
    if before and before.resolve() == image.resolve():
        raise InputError(f"{image}: is given as both images. --before takes one from before the event.")
    announce("Reading layers")
    card = ModelCard.read(folder := model_folder(model))
    notes: list[str] = []
    after = sensor or _sensor_of(image, card, notes)
    layers = {f"{after}@after" if before else after: image, "model": folder}
    arguments = {"image": f"@{after}@after" if before else f"@{after}", "model": "@model"}
    if before:
        earlier = sensor if sensor and not card.before else _sensor_of(before, card.images[0], notes)
        layers[f"{earlier}@before"], arguments["before"] = before, f"@{earlier}@before"
    event = load(layers=layers)
    if out.resolve() in {Path(source.path).resolve() for layer in event.layers for source in layer.sources}:
        raise InputError(f"{out}: is an input. Write the mask to another file.")
    frames = [layer.frame for layer in event.layers if isinstance(layer, Raster)]
    # Nothing can be measured on a plain image, but it can still be mapped.
    measurable = all(not frame.pixels or frame.pixel_size_m for frame in frames)
    with trusting(trust_model):
        run = executor_for(event, settings).run(_plan(arguments, card.role if measurable else None))
    mask = run.values["mask"]
    assert isinstance(mask, Raster)
    with atomic_path(out) as unfinished:
        shutil.copyfile(mask.path, unfinished)
    return {
        "mask": str(out),
        "role": mask.role,
        "legend": {str(value): name for value, name in mask.legend.items()},
        "model": {"name": card.name, "licence": card.licence, "folder": str(folder)},
        "figures": {name: figure.model_dump() for name, figure in run.evidence.answer.items()},
        "assumptions": [*notes, *run.assumptions],
        "warnings": [*run.warnings, *event_warnings(event)],
    }


def _sensor_of(path: Path, wanted: Imagery, notes: list[str]) -> str:
    """As the file shows it. Stating the model's sensor outright would hide a wrong one from the checker."""
    try:
        roles = {layer.role for layer in load(path).layers if layer.role}
    except InputError:
        roles = set()
    if not roles:
        notes.append(f"{path.name}: its sensor is not recorded, and is taken as the model's ({wanted.sensor}).")
    shown = next((role for role in (wanted.sensor, *_SENSORS) if role in roles or not roles), None)
    if shown is None:
        raise InputError(f"{path}: is read as {min(roles)}, not as imagery. If it is, give --sensor {wanted.sensor}.")
    return shown


def _plan(arguments: dict[str, str], role: str | None) -> Plan:
    steps = [Step(id="mask", tool="segment", args=arguments)]
    if role == "flood":
        steps.append(Step(id="hazard", tool="flood_extent", args={"flood": "$mask"}))
    elif role in HAZARD_ROLES:
        steps.append(Step(id="hazard", tool="footprint", args={"layer": "$mask"}))
    else:
        return Plan(name="map_segment", steps=steps, answer={})
    steps.append(Step(id="area", tool="hazard_area", args={"hazard": "$hazard"}))
    answer = {"affected_area_km2": "$area.exposed", "unobserved_area_km2": "$area.unobserved"}
    return Plan(name="map_segment", steps=steps, answer=answer)
