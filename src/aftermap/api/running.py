"""Running a workflow or a user's plan."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aftermap.api.answer_files import attachments, save_answer
from aftermap.api.context import Settings, announce, event_warnings, executor_for, on_its_scheduler
from aftermap.api.loading import Data, Layers, load
from aftermap.api.results import Result
from aftermap.api.saving import output_folder
from aftermap.workflows.dry_reference import series_warnings, without_doubtful_reference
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
    files, notes = attachments(folder, done, event) if folder else ({}, [])
    warnings = [*done.warnings, *series_warnings(doubts), *event_warnings(event), *notes]
    document = {
        "format": 1,
        "figures": {name: figure.model_dump(mode="json") for name, figure in done.evidence.answer.items()},
        "omitted": dict(done.omitted),
        "assumptions": done.assumptions,
        "warnings": list(dict.fromkeys(warnings)),
    }
    if folder:
        save_answer(folder, done.evidence, document, files)
    return Result(document, done)
