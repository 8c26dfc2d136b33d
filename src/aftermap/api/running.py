"""Running a workflow or a user's plan."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aftermap.api.context import Settings, announce, event_warnings, executor_for, on_its_scheduler
from aftermap.api.loading import Data, Layers, load
from aftermap.api.picturing import picture_files
from aftermap.api.results import Result
from aftermap.api.route_files import route_files
from aftermap.api.saving import ANSWER_FILE, left_over, output_folder, saving
from aftermap.core.files import write_json
from aftermap.workflows.dry_reference import without_doubtful_reference
from aftermap.workflows.loader import load_plan, plan_from


@on_its_scheduler
def run(
    plan: str | os.PathLike[str] | Mapping[str, Any],
    *data: Data,
    layers: Layers = None,
    settings: Settings = None,
    out: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
) -> Result:
    """Run a workflow by name, a plan file, or a plan as a dict. With `out`, write the answer and the evidence."""
    if isinstance(plan, Mapping):
        steps = plan_from(dict(plan), "The plan")
    else:
        steps = load_plan(plan if isinstance(plan, str) else Path(plan))
    announce("Reading layers")
    event = load(*data, layers=layers)
    folder = output_folder(out, event) if out is not None else None
    steps, doubts = without_doubtful_reference(steps, event)
    done = executor_for(event, settings).run(steps)
    warnings = [*done.warnings, *(f"In this series, {doubt}." for doubt in doubts), *event_warnings(event)]
    routes = route_files(done) if folder else {}
    pictures = picture_files(done, event)[0] if folder else {}
    warnings += left_over(folder, (ANSWER_FILE, *routes, *pictures)) if folder else []
    document = {
        "format": 1,
        "figures": {name: figure.model_dump(mode="json") for name, figure in done.evidence.answer.items()},
        "omitted": dict(done.omitted),
        "assumptions": done.assumptions,
        "warnings": list(dict.fromkeys(warnings)),
    }
    if folder:
        with saving(folder, done.evidence) as staging:
            write_json(staging / ANSWER_FILE, document)
            for name, write in routes.items():
                write(staging / name)
            for name, png in pictures.items():
                (staging / name).write_bytes(png)
    return Result(document, done)
