"""Running every gold plan, to check it and the tools against the independent truth."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from aftermap.api.context import executor_for, runner
from aftermap.api.loading import load
from aftermap.benchmarks.runner.crew import crew_of
from aftermap.benchmarks.runner.jobs import Job, Outcome
from aftermap.benchmarks.suite.judging import Given, verdict
from aftermap.benchmarks.suite.tasks import Task, read_tasks
from aftermap.core.errors import AftermapError
from aftermap.plans.cache import Cache
from aftermap.plans.plan import Plan

_SECONDS_A_PLAN = 120


def replay(folder: Path, *, limit: int | None = None, workers: int | None = None) -> dict[str, Any]:
    """A task that is to be refused has no plan. It is counted apart, and not among `tasks`."""
    chosen = read_tasks(folder)[:limit]
    planned = sorted((task for task in chosen if task.plan), key=lambda task: task.scene)
    scenes = {scene: list(tasks) for scene, tasks in groupby(planned, key=lambda task: task.scene)}
    jobs = [
        Job(scene, partial(_play, folder / scene, [x.plan for x in tasks if x.plan]), _SECONDS_A_PLAN * len(tasks))
        for scene, tasks in scenes.items()
    ]
    differences: list[dict[str, Any]] = []

    def keep(outcome: Outcome) -> None:
        tasks = scenes[outcome.key]
        for task, given in zip(tasks, outcome.result or [outcome.error] * len(tasks), strict=True):
            if isinstance(given, str) or verdict(task, "answered", given) != "right":
                differences.append(_difference(task, given))

    crew_of(workers).run(jobs, keep, runner().progress)
    return {
        "tasks": len(planned),
        "correct": len(planned) - len(differences),
        "without_a_plan": len(chosen) - len(planned),
        "differing_by_family": dict(Counter(each["family"] or "own" for each in differences)),
        "differences": sorted(differences, key=lambda each: each["id"]),
    }


def _play(scene: Path, plans: Sequence[Plan], _worker: int) -> list[list[Given] | str]:
    """Each plan's figures, or its error."""
    results: list[list[Given] | str] = []
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        executor = executor_for(load(scene), None, Cache(Path(scratch)))
        for plan in plans:
            try:
                results.append([(x.value, x.unit) for x in executor.run(plan).evidence.answer.values()])
            except AftermapError as error:
                results.append(str(error))
    return results


def _difference(task: Task, given: list[Given] | str) -> dict[str, Any]:
    outcome = {"error": given} if isinstance(given, str) else {"given": [{"value": v, "unit": u} for v, u in given]}
    return task.model_dump(include={"id", "family", "composition", "question", "truth"}) | outcome
