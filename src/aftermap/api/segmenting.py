"""Making a mask from imagery with a segmentation model."""

from pathlib import Path
from typing import Any

from aftermap.api.context import Settings, announce, event_warnings, executor_for
from aftermap.api.loading import load
from aftermap.api.map_files import check_order, check_outputs, files_of, read_unstated, save_copy
from aftermap.core.addresses import as_written
from aftermap.core.errors import InputError
from aftermap.layers.raster import Raster
from aftermap.perception.segmentation.card import Imagery
from aftermap.perception.segmentation.hub import card_at, model_path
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
    check_outputs({"mask": out})
    if sensor not in (None, *_SENSORS):
        raise InputError(f"--sensor {sensor}: choose sar or optical.")
    check_order(image, before)
    announce("Reading layers")
    card = card_at(path := model_path(model))
    notes: list[str] = []
    after = sensor or _sensor_of(image, card, notes)
    layers = {f"{after}@after" if before else after: image, "model": path}
    # An image on its own may be one whose name says that it is from before.
    arguments = {"image": f"@{after}@after" if before else f"@{after}|@{after}@before", "model": "@model"}
    if before:
        earlier = sensor if sensor and not card.before else _sensor_of(before, card.images[0], notes)
        layers[f"{earlier}@before"], arguments["before"] = before, f"@{earlier}@before"
    event = load(layers=layers)
    check_outputs({"mask": out}, files_of(event))
    frames = [layer.frame for layer in event.layers if isinstance(layer, Raster)]
    # Nothing can be measured on a plain image, but it can still be mapped.
    measurable = all(not frame.pixels or frame.pixel_size_m for frame in frames)
    with trusting(trust_model):
        run = executor_for(event, settings).run(_plan(arguments, card.role if measurable else None))
    mask = run.values["mask"]
    assert isinstance(mask, Raster)
    save_copy(mask, out)
    return {
        "mask": as_written(out),
        "role": mask.role,
        "legend": {str(value): name for value, name in mask.legend.items()},
        "model": {"name": card.name, "licence": card.licence, "folder": str(path if path.is_dir() else path.parent)},
        "figures": {name: figure.model_dump() for name, figure in run.evidence.answer.items()},
        "assumptions": [*notes, *run.assumptions],
        "warnings": [*run.warnings, *event_warnings(event)],
    }


def _sensor_of(path: Path, wanted: Imagery, notes: list[str]) -> str:
    """As the file shows it. Stating the model's sensor outright would hide a wrong one from the checker."""
    roles = {layer.role for layer in read_unstated(path) if layer.role}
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
