"""Running an agent on a suite's tasks."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from aftermap.agents.catalogue import MODEL_AGENTS
from aftermap.api.agents import check_choice, limits_of, split_settings
from aftermap.api.context import runner
from aftermap.benchmarks.runner.crew import Crew, crew_of
from aftermap.benchmarks.runner.folder import claimed
from aftermap.benchmarks.runner.jobs import Job, Outcome
from aftermap.benchmarks.suite import records
from aftermap.benchmarks.suite.attempting import Errand, Player
from aftermap.benchmarks.suite.nearest import Neighbours
from aftermap.benchmarks.suite.playing import Asked
from aftermap.benchmarks.suite.tasks import Task, read_tasks
from aftermap.core.errors import InputError
from aftermap.core.files import write_json
from aftermap.core.text import suggest
from aftermap.plans.cache import Cache
from aftermap.plans.settings import parse_settings
from aftermap.tools.native import native_toolset

AGENTS = ("builtin", *MODEL_AGENTS, "nearest")
_LOCAL_BATCH = 16
# A job ends with a thinning batch, so jobs are many batches long.
_BATCHES_A_JOB = 16
# To load a model or a scene, and to end the step that was under way at the limit.
_GRACE_S = 600


def choose(
    tasks: Sequence[Task], *, splits: Sequence[str] = (), min_steps: int = 0, limit: int | None = None
) -> list[Task]:
    known = sorted({task.split for task in tasks})
    for split in splits:
        if split not in known:
            raise InputError(f"--split {split}: the suite has no such split. {suggest(split, known)}")
    chosen = [task for task in tasks if task.split in (splits or known) and task.length >= min_steps]
    if not chosen:
        raise InputError(f"--min-steps {min_steps}: no task of the chosen splits has so long a plan.")
    return chosen[:limit]


def run(
    data: Path,
    out: Path | None = None,
    *,
    agent: str | None = None,
    model: str | None = None,
    splits: Sequence[str] = (),
    min_steps: int = 0,
    limit: int | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    batch: int | None = None,
    resume: bool = False,
) -> dict[str, Any]:
    started, agent, settings = time.monotonic(), _agent(agent, model), dict(settings or {})
    own, others = split_settings(settings, model)
    others, limits, crew = parse_settings(others, native_toolset(), {}), limits_of(own), crew_of(workers)
    batch = batch or (_LOCAL_BATCH if model and model.lower().startswith("hf:") else 1)
    if "max_seconds" not in own:
        # The episodes of a batch share the processor.
        limits = replace(limits, max_seconds=limits.max_seconds * batch)
    tasks = read_tasks(data)
    chosen = choose(tasks, splits=splits, min_steps=min_steps, limit=limit)
    neighbours = Neighbours(tasks) if agent == "nearest" else None
    out = out or records.default_run(data, agent, model, resume=resume)
    with (
        claimed(out, {"agent": agent, "model": model, "set": settings}, resume=resume, flag="--out"),
        # The workers of a cluster see the run's folder, but not this machine's temporary one.
        TemporaryDirectory(prefix=".cache-", dir=out if crew.cluster else None, ignore_cleanup_errors=True) as scratch,
    ):
        check_same_tasks(out, before := records.read_records(out), tasks)
        write_json(out / records.CHOSEN_FILE, {"format": 1, "ids": [task.id for task in chosen]})
        waiting = [task for task in chosen if task.id not in before or records.is_mishap(before[task.id])]
        errands: list[Errand] = [(Asked.of(task), neighbours.of(task) if neighbours else ()) for task in waiting]
        player = Player(data.absolute(), out.absolute(), agent, model, own, others, limits, batch, Cache(Path(scratch)))
        with _progress(out, len(errands)):
            _deal(errands, player, crew)
        kept = records.read_records(out)
    ended = [kept[task.id] for task in chosen]
    mishaps = [record for record in ended if records.is_mishap(record)]
    counts = Counter(record.status for record in ended)
    return {
        "run": str(out),
        "agent": agent,
        "model": model,
        "tasks": len(chosen),
        "played": len(waiting),
        **{status: counts[status] for status in ("answered", "refused", "failed")},
        "mishaps": len(mishaps),
        "seconds": round(time.monotonic() - started, 1),
        "warnings": [
            f"{len(mishaps):,} of the tasks could not be played; --resume tries them again. {each.id}: {each.text}"
            for each in mishaps[:1]
        ],
    }


def check_same_tasks(run: Path, kept: Mapping[str, records.Record], tasks: Sequence[Task]) -> None:
    asked = {(task.id, task.scene, task.question) for task in tasks}
    for record in kept.values():
        if (record.id, record.scene, record.question) not in asked:
            raise InputError(f"{run}: is a run on another suite: its task {record.id} is not in this one, or differs.")


def _agent(agent: str | None, model: str | None) -> str:
    agent = agent or ("plan" if model else "builtin")
    if agent not in AGENTS:
        raise InputError(f"--agent {agent}: there is no such agent. {suggest(agent, AGENTS)}")
    if agent != "nearest":
        check_choice(agent, model)
    elif model:
        raise InputError("--agent nearest uses no model. Leave out --model, or choose another agent.")
    if model and model.startswith("replay:"):
        raise InputError(f"--model {model}: a recording answers one question, not a suite.")
    return agent


def _deal(errands: Sequence[Errand], player: Player, crew: Crew, *, alone: bool = False) -> None:
    """Where a worker is lost with a batch, its unfinished tasks are played singly, to find the one at fault."""
    size = 1 if alone or player.batch == 1 else player.batch * _BATCHES_A_JOB
    size = max(1, min(size, math.ceil(len(errands) / crew.workers)))
    shares = {str(at): errands[at : at + size] for at in range(0, len(errands), size)}
    round_s = player.limits.max_seconds + _GRACE_S
    jobs = [
        Job(key, partial(player.attempt_all, share), round_s * math.ceil(len(share) / player.batch))
        for key, share in shares.items()
    ]
    lost: list[Errand] = []

    def ended(outcome: Outcome) -> None:
        share = shares[outcome.key]
        if outcome.result:
            raise InputError(outcome.result)
        if outcome.error and len(share) == 1:
            records.keep(player.run, outcome.worker, records.error_record(share[0][0], outcome.error, outcome.seconds))
        elif outcome.error:
            lost.extend(share)

    crew.run(jobs, ended)
    if lost:
        done = {name for name, record in records.read_records(player.run).items() if not records.is_mishap(record)}
        _deal([errand for errand in lost if errand[0].id not in done], player, crew, alone=True)


@contextmanager
def _progress(run: Path, total: int) -> Iterator[None]:
    """Workers write their own journals, so progress is read from those."""
    tell, stop = runner().progress, threading.Event()
    read = {path: path.stat().st_size for path in records.journals(run)}

    def watch() -> None:
        done = 0
        while tell and not stop.wait(1):
            told = done
            for path in records.journals(run):
                with path.open("rb") as stream:
                    stream.seek(read.get(path, 0))
                    done += stream.read().count(b"\n")
                    read[path] = stream.tell()
            if done > told:
                tell("Tasks", done, total)

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()
