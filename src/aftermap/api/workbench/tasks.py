"""The work of each kind of run. It runs in a worker, and writes into the run's folder."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aftermap.api.asking import ask
from aftermap.api.assessing import assess
from aftermap.api.context import executor_for
from aftermap.api.results import Result
from aftermap.api.running import run
from aftermap.api.workbench.home import Setup, Stated, files_under
from aftermap.api.workbench.outcomes import outcome_of
from aftermap.api.workbench.reading import read_files
from aftermap.api.workbench.replies import Outcome
from aftermap.api.workbench.requests import Ask, Assess, GradeBuildings, Route, Work
from aftermap.core.errors import InputError
from aftermap.layers.event import Event
from aftermap.layers.table import Features
from aftermap.layers.values import Record
from aftermap.layers.vocabulary import MAP_ROLES
from aftermap.plans.executor import Run
from aftermap.reports.display import shown
from aftermap.reports.exports import write_gpx
from aftermap.workflows.assessment import HAZARD_ROLES, assessment_plan

_ROUTE_FIGURES = ("km", "minutes", "km_before", "minutes_before", "km_in_water", "km_unobserved", "unverified_bridges")
GPX_FILE = "route.gpx"


@dataclass(frozen=True)
class Finished:
    outcome: Outcome
    refused: bool = False
    # Of a grading: which file holds its labels, and if its result is to be used, how to state that and the footprints.
    labels_key: str | None = None
    graded: tuple[Stated, Stated] | None = None


def perform(setup: Setup, work: Work, folder: Path, since: Path | None) -> Finished:
    event = read_files(setup).usable()
    if isinstance(work, GradeBuildings):
        from aftermap.api.workbench.grading import grade

        outcome, key, graded = grade(setup, event, work, folder)
        return Finished(_listed(outcome, folder), labels_key=key, graded=graded)
    # Which hazard leads is a choice of `assess` alone.
    settings = {name: x for name, x in setup.settings.items() if name != "hazard" or isinstance(work, Assess)}
    options: dict[str, Any] = {"settings": settings, "out": folder}
    result: Result
    if isinstance(work, Ask):
        result = ask(work.question, event, model=setup.model, **options)
    elif isinstance(work, Route):
        result = run(_route_plan(setup, event, work), event, **options)
    else:
        result = assess(event, since=since, model=setup.model, **options)
    document, done = result.to_dict(), result._run
    if document.get("status") == "failed":
        raise InputError(document["text"])
    outcome = outcome_of(setup, done) if done else Outcome()
    outcome.text, outcome.reading = document.get("text") or "", document.get("reading")
    outcome.assumptions, outcome.warnings = document.get("assumptions", []), document.get("warnings", [])
    if done:
        _add_route(outcome, done, folder, worded=isinstance(work, Route))
    return Finished(_listed(outcome, folder), refused=document.get("status") == "refused")


def _listed(outcome: Outcome, folder: Path) -> Outcome:
    names = [path.relative_to(folder).as_posix() for path in files_under(folder)] if folder.is_dir() else []
    outcome.files = [name for name in names if not name.startswith("pictures/")]
    return outcome


def _route_plan(setup: Setup, event: Event, work: Route) -> dict[str, Any]:
    """On the network that `assess` would build, so that a route and a report agree."""
    if not event.has("roads"):
        raise InputError("A route needs roads. Add a file of roads, or give a layer the role roads.")
    settings = dict(setup.settings)
    hazard = settings.pop("hazard", None)
    plan: dict[str, Any] = {"steps": [{"id": "network", "tool": "road_network", "args": {"roads": "@roads"}}]}
    # Where a hazard is shown but cannot be used, the route fails rather than ignore it.
    if any(map(event.has, (*MAP_ROLES, "optical", *(role for roles in HAZARD_ROLES.values() for role in roles)))):
        whole = assessment_plan(event, executor_for(event, settings).check, hazard=hazard).plan
        stored = whole.model_dump(mode="json", exclude_defaults=True, include={"steps", "parameters"})
        if any(step.id == "network" for step in whole.steps):
            plan = stored | {"steps": _needed(stored["steps"], "network")}
            plan["steps"][-1].pop("optional", None)
        elif any(step.id == "hazard" for step in whole.steps):
            plan["steps"][0]["args"]["hazard"] = "$hazard"
            plan = stored | {"steps": [*_needed(stored["steps"], "hazard"), *plan["steps"]]}
    arguments = {"network": "$network", **work.model_dump(exclude={"kind"})}
    return plan | {
        "name": "route",
        "steps": [*plan["steps"], {"id": "route", "tool": "route", "args": arguments}],
        "answer": {name: f"$route.{name}" for name in (*_ROUTE_FIGURES, "reachable")},
    }


def _needed(steps: list[dict[str, Any]], last: str) -> list[dict[str, Any]]:
    wanted, kept = {last}, []
    for step in reversed(steps):
        if step["id"] in wanted:
            kept.append(step)
            wanted.update(re.findall(r"\$(\w+)", repr(step)))
    return kept[::-1]


def _add_route(outcome: Outcome, done: Run, folder: Path, *, worded: bool) -> None:
    routes = [done.values.get(step.id) for step in done.evidence.steps if step.tool == "route"]
    if not routes or not isinstance(route := routes[-1], Record):
        return
    figures, line = route.summary(), route.fields["line"]
    if worded:
        outcome.text = figures["reason"]["value"]
        if figures["reachable"]["value"]:
            km, minutes = (shown(figures[name]["value"], figures[name]["unit"]) for name in ("km", "minutes"))
            outcome.text = f"The route is {km} km long, and takes {minutes} minutes."
    if isinstance(line, Features) and len(line) and (shape := line.geometries[0]) is not None:
        outcome.route = shape.__geo_interface__
        if not line.frame.pixels and not any(folder.rglob("*.gpx")):
            write_gpx(folder / GPX_FILE, line, notes=outcome.warnings)
