"""Making a hazard map from imagery."""

import shutil
from pathlib import Path
from typing import Any

from aftermap.api.context import Settings, announce, event_warnings, executor_for
from aftermap.api.loading import load
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path
from aftermap.layers.raster import Raster
from aftermap.plans.plan import Plan, Step

_WATER = Plan(
    name="map_water",
    steps=[
        Step(id="water", tool="map_water", args={"image": "@sar", "before": "@sar@before?"}),
        Step(id="flood", tool="flood_extent", args={"flood": "$water"}),
        Step(id="area", tool="hazard_area", args={"hazard": "$flood"}),
    ],
    answer={"affected_area_km2": "$area.exposed", "unobserved_area_km2": "$area.unobserved"},
)


def map_water(image: Path, out: Path, *, before: Path | None = None, settings: Settings = None) -> dict[str, Any]:
    if out.suffix.lower() not in (".tif", ".tiff"):
        raise InputError(f"{out}: the mask is a GeoTIFF, so its name must end in .tif.")
    if any(given and given.resolve() == out.resolve() for given in (image, before)):
        raise InputError(f"{out}: is an input. Write the mask to another file.")
    announce("Reading layers")
    event = load(layers={"sar@after": image, "sar@before": before} if before else {"sar": image})
    executor, scene = executor_for(event, settings), event.find("sar")
    if isinstance(scene, Raster) and scene.frame.pixels and not scene.frame.pixel_size_m:
        # Nothing can be measured on a plain image, but it can still be mapped.
        run = executor.run(_WATER.model_copy(update={"steps": _WATER.steps[:1], "answer": {}}))
    else:
        run = executor.run(_WATER)
    mask = run.values["water"]
    assert isinstance(mask, Raster)
    with atomic_path(out) as unfinished:
        shutil.copyfile(mask.path, unfinished)
    return {
        "mask": str(out),
        "figures": {name: figure.model_dump() for name, figure in run.evidence.answer.items()},
        "assumptions": run.assumptions,
        "warnings": [*run.warnings, *event_warnings(event)],
    }
