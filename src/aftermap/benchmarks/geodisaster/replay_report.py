"""Replaying a release's gold chains, and counting by question type where the answers differ."""

import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from aftermap.benchmarks.geodisaster.records import Task, task_of
from aftermap.benchmarks.geodisaster.release import MINIATURE_WARNING, Release
from aftermap.benchmarks.geodisaster.replaying import run_chain
from aftermap.benchmarks.geodisaster.scoring.comparing import differences
from aftermap.benchmarks.runner.crew import crew_of
from aftermap.benchmarks.runner.jobs import Job, Outcome
from aftermap.core.errors import InputError
from aftermap.core.text import suggest
from aftermap.grid.tiles import Progress

_FORMAT, _TIME_LIMIT_S = 1, 600
_STATUSES = ("same", "differs", "failed")


@dataclass(frozen=True)
class Choices:
    split: str | None = None
    # Families, logical types, or patterns of them.
    types: Sequence[str] = ()
    ids: Sequence[str] = ()
    # Of each type.
    limit: int | None = None
    workers: int | None = None
    # Where the tools' files stay. Without it they are removed.
    keep: Path | None = None


def replay(release: Release, choices: Choices, progress: Progress | None = None) -> dict[str, Any]:
    schemas, crew = release.schemas(), crew_of(choices.workers)
    every = [(task_of(record, schemas), record) for record in release.core_records(choices.split)]
    records = {task.id: record for task, record in every}
    tasks = _chosen([task for task, _ in every], choices)
    root, keep = release.root.absolute(), choices.keep and choices.keep.absolute()
    jobs = [
        Job(
            task.id,
            partial(_attempt, task, records[task.id]["gt_chain"], root, keep and keep / f"{n:04}"),
            _TIME_LIMIT_S,
        )
        for n, task in enumerate(tasks, 1)
    ]
    outcomes: dict[str, Outcome] = {}
    if crew.workers > 1 or crew.cluster:
        crew.run(jobs, lambda outcome: outcomes.update({outcome.key: outcome}), progress)
    else:
        for job in jobs:
            outcomes[job.key] = Outcome(job.key, 0, 0, job.work(0))
            if progress:
                progress("Tasks", len(outcomes), len(jobs))
    rows = [_judged(task, records[task.id]["expected_final_answer"], outcomes[task.id]) for task in tasks]
    by_type = defaultdict(list)
    for row in rows:
        by_type[row["type"]].append(row)
    findings = [row for row in rows if row["status"] != "same"]
    return {
        "format": _FORMAT,
        "status": "differs" if findings else "same",
        "total": _counts(rows),
        "types": {name: _counts(by_type[name]) for name in sorted(by_type)},
        "findings": findings,
        "warnings": [MINIATURE_WARNING] if release.is_miniature else [],
    }


def _is_of(task: Task, kind: str) -> bool:
    return any(fnmatchcase(task.logical_type, pattern) for pattern in (kind, f"{kind}/*"))


def _chosen(tasks: list[Task], choices: Choices) -> list[Task]:
    names = dict.fromkeys(task.id for task in tasks)
    for name in choices.ids:
        if name not in names:
            raise InputError(f"--ids {name}: there is no such task. {suggest(name, names)}")
    for kind in choices.types:
        if not any(_is_of(task, kind) for task in tasks):
            known = sorted({name for task in tasks for name in (task.family, task.logical_type)})
            raise InputError(f"--types {kind}: no task is of this type. {suggest(kind, known)}")
    chosen, seen = [], Counter[str]()
    for task in tasks:
        if task.id in (choices.ids or names) and any(_is_of(task, kind) for kind in choices.types or ("*",)):
            seen[task.logical_type] += 1
            if choices.limit is None or seen[task.logical_type] <= choices.limit:
                chosen.append(task)
    if not chosen:
        raise InputError("No task is left to replay. Check --split, --types and --ids.")
    return chosen


def _attempt(
    task: Task, chain: Sequence[Mapping[str, Any]], root: Path, keep: Path | None, _worker: int
) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="aftermap-replay-") as scratch:
        started = time.perf_counter()
        run = run_chain(task, chain, root, keep or Path(scratch))
        seconds = time.perf_counter() - started
    return {
        "answer": run.answer,
        "failure": run.failure,
        "failure_category": run.failure_category,
        "seconds": seconds,
        "folder": keep and str(keep),
    }


def _judged(task: Task, expected: Any, outcome: Outcome) -> dict[str, Any]:
    attempt = outcome.result or {
        "failure": outcome.error,
        "failure_category": "worker_error",
        "seconds": outcome.seconds,
    }
    found = [] if attempt["failure"] else differences(expected, attempt["answer"])
    status = "failed" if attempt["failure"] else "differs" if found else "same"
    return {"id": task.id, "type": task.logical_type, "status": status, **attempt, "differences": found}


def _counts(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    fields = Counter(each["pointer"] for row in rows for each in row["differences"])
    return {
        "tasks": len(rows),
        **{status: sum(row["status"] == status for row in rows) for status in _STATUSES},
        "seconds_a_task": sum(row["seconds"] for row in rows) / len(rows),
        # The number of tasks in which each field differs.
        "fields": dict(fields.most_common()),
    }
