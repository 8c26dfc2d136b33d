"""Making a mask of burn, vegetation loss or landslide candidates from two optical images."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aftermap.api.context import Settings, announce, event_warnings, executor_for
from aftermap.api.loading import load
from aftermap.api.map_files import check_order, check_outputs, files_of, read_unstated, save_copy
from aftermap.core.addresses import as_written
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.grid.tiles import IN_PROCESS, Tile
from aftermap.impact.severity import BURN_CLASSES
from aftermap.layers.event import Event
from aftermap.layers.raster import Raster
from aftermap.layers.vocabulary import DNBR, NOT_OBSERVED, UNAFFECTED_CLASS
from aftermap.perception.class_masks import UNSEEN, write_mask
from aftermap.perception.derived import recipe_for
from aftermap.perception.optical_change import CAVEATS, Change
from aftermap.plans.plan import Plan, Step
from aftermap.spatial.ranges import Ranges

_BURN_COLOURS = ((255, 220, 90), (250, 160, 50), (225, 80, 30), (130, 20, 60))
_IMAGES = {"raster": "@optical", "baseline": "@optical@before", "dem": "@dem?"}
_CLOUDS = {"clouds": "@not_observed?", "clouds_before": "@not_observed@before?"}
# They would change the figures but not the mask.
_FOOTPRINT_ONLY = ("min_patch_ha", "min_canopy_pct")


def map_change(
    change: Change,
    image: Path,
    out: Path,
    *,
    before: Path | None = None,
    clouds: Path | None = None,
    clouds_before: Path | None = None,
    dem: Path | None = None,
    settings: Settings = None,
) -> dict[str, Any]:
    stated = {"optical@after": image, "optical@before": before, "dem": dem}
    stated |= {"not_observed@after": clouds, "not_observed@before": clouds_before}
    given = {role: path for role, path in stated.items() if path}
    check_outputs({"mask": out})
    check_order(image, before)
    if unfit := [name for name in _FOOTPRINT_ONLY if name in (settings or {})]:
        raise InputError(f"--set {unfit[0]}: does not change the mask. Give it to `aftermap assess` with the mask.")
    announce("Reading layers")
    for path in filter(None, (image, before)):
        _refuse_radar(path)
    event = load(layers=given)
    check_outputs({"mask": out}, files_of(event))
    scene = _scene(event, image)
    recipe_for(scene.card(), "nbr" if change == "burn" else "ndvi")
    if not before:
        raise InputError(f"{image}: one image cannot show what changed. Give an earlier one with --before IMAGE.")
    run = executor_for(event, settings).run(_plan(change, scene))
    mapped = run.values["change"]
    assert isinstance(mapped, Raster)
    if not mapped.legend:
        used = next(step.arguments for step in run.evidence.steps if step.id == "hazard")
        mapped = _write_classes(mapped, change, used, out)
    else:
        save_copy(mapped, out)
    return {
        "mask": as_written(out),
        "legend": {str(value): name for value, name in mapped.legend.items()},
        "figures": {name: figure.model_dump() for name, figure in run.evidence.answer.items()},
        "assumptions": run.assumptions,
        "warnings": [*run.warnings, *event_warnings(event)],
    }


def _refuse_radar(path: Path) -> None:
    roles = {layer.role for layer in read_unstated(path)}
    if "sar" in roles and "optical" not in roles:
        raise NotApplicableError(f"{path}: is a radar image, and this method needs two optical ones.")


def _scene(event: Event, image: Path) -> Raster:
    scene = event.find("optical")
    if not isinstance(scene, Raster):
        raise InputError(f"{image}: is not an optical image. {' '.join(event_warnings(event))}".strip())
    return scene


def _plan(change: Change, scene: Raster) -> Plan:
    steps = [
        Step(id="change", tool="compare_rasters", args={**_IMAGES, **_CLOUDS, "how": change}),
        Step(id="hazard", tool="footprint", args={"layer": "$change"}),
    ]
    if scene.frame.pixels and not scene.frame.pixel_size_m:
        # Nothing can be measured on a plain image, but it can still be mapped.
        return Plan(name=f"map_{change}", steps=steps, answer={})
    steps.append(Step(id="area", tool="hazard_area", args={"hazard": "$hazard"}))
    answer = {"affected_area_km2": "$area.exposed", "unobserved_area_km2": "$area.unobserved"}
    return Plan(name=f"map_{change}", steps=steps, answer=answer | {"area_by_band": "$area.by_band"})


def _write_classes(drop: Raster, change: Change, used: dict[str, Any], out: Path) -> Raster:
    """In the classes that the footprint step `used`, so that the mask gives the same figures."""
    if change == "burn":
        role, ranges = "burn", Ranges.at(used["dnbr_breaks"], DNBR).named(BURN_CLASSES)
        names = ranges.labels
    else:
        role, ranges = "forest_loss", Ranges.at([used["clearing_ndvi_drop"]], drop.unit, strict=True)
        names = ("vegetation loss",)
    legend = {0: UNAFFECTED_CLASS, **dict(enumerate(names, start=1)), UNSEEN: NOT_OBSERVED}
    tiles = IN_PROCESS.tiles(drop.grid.shape)
    classes = zip(tiles, IN_PROCESS.map(partial(_classes, drop, ranges), tiles, "Writing the mask"), strict=True)
    colours = _BURN_COLOURS if change == "burn" else _BURN_COLOURS[2:]
    return write_mask(out, drop, classes, role=role, legend=legend, colours=colours, caveat=CAVEATS[change])


def _classes(drop: Raster, ranges: Ranges, tile: Tile) -> NDArray[np.uint8]:
    values = drop.read(tile)
    return np.where(np.isnan(values), UNSEEN, ranges.index(values) + 1).astype(np.uint8)
