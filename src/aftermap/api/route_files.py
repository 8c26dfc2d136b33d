"""The routes that a run found, as GPX files."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from aftermap.layers.table import Features
from aftermap.layers.values import Record
from aftermap.plans.executor import Run
from aftermap.reports.exports.gpx import is_drivable, write_gpx


def route_files(run: Run) -> dict[str, Callable[[Path], None]]:
    """Each file's name, and what writes it. A route as it was before the event says so in its name."""
    routes = [
        (step, value, line)
        for step in run.evidence.steps
        if isinstance(value := run.values.get(step.id), Record)
        and isinstance(line := value.fields.get("line"), Features)
        and is_drivable(line)
    ]
    files: dict[str, Callable[[Path], None]] = {}
    for step, value, line in routes:
        before = step.arguments.get("when") == "before"
        words = ["route", *[re.sub(r"\W", "_", step.id)] * (len(routes) > 1), *["before"] * before]
        title = "SYNTHETIC " * run.evidence.synthetic + ("Former route (may be closed)" if before else "Route")
        notes = [*value.warnings, *value.assumptions]
        files["-".join(words) + ".gpx"] = partial(write_gpx, route=line, title=title, notes=notes)
    return files
