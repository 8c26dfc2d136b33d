"""Rows from a suite: the teacher plays each task, and about one episode in eight recovers from a failure."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from aftermap.agents.answer import Reply
from aftermap.agents.episode import Episode
from aftermap.agents.gateway import Gateway
from aftermap.api.context import executor_for, runner
from aftermap.api.loading import load
from aftermap.benchmarks.suite.faults import with_fault
from aftermap.benchmarks.suite.judging import given_by, verdict
from aftermap.benchmarks.suite.tasks import Fault, Task, read_tasks
from aftermap.core.errors import InputError
from aftermap.core.text import suggest
from aftermap.plans.cache import Cache
from aftermap.plans.executor import Executor
from aftermap.training.agents.rows import Row
from aftermap.training.agents.rows_teacher import Teacher, rows_of, taught

# With the suite's own tool faults, one in eight.
_RECOVERY_SHARE = 0.095


@dataclass(frozen=True)
class Lesson:
    task: Task
    episode: Episode
    reply: Reply

    @property
    def right(self) -> bool:
        return verdict(self.task, self.reply.status, given_by(self.reply)) == "right"


def rows_from_suite(
    folder: Path,
    split: str = "train",
    limit: int | None = None,
    seed: int = 0,
    *,
    single: bool = True,
    left_out: Callable[[str, str], None] | None = None,
) -> list[Row]:
    """Of the split's first `limit` tasks. An episode that misses the truth gives no rows: `left_out` is told why."""
    tasks = read_tasks(folder)
    chosen = [task for task in tasks if task.split == split][:limit]
    if not chosen:
        raise InputError(f"{folder}: has no tasks in the split '{split}'. {suggest(split, {x.split for x in tasks})}")
    return rows_from_tasks(folder, chosen, seed, single=single, left_out=left_out)


def rows_from_tasks(
    folder: Path, tasks: list[Task], seed: int, *, single: bool, left_out: Callable[[str, str], None] | None = None
) -> list[Row]:
    rows: dict[str, list[Row]] = {task.id: [] for task in tasks}
    for lesson in lessons(folder, tasks, seed, single=single):
        if lesson.right:
            rows[lesson.task.id] += rows_of(lesson.episode, lesson.task.id, _group(lesson.task))
        elif left_out:
            left_out(lesson.task.id, lesson.reply.text)
    return [row for each in rows.values() for row in each]


def lessons(folder: Path, tasks: list[Task], seed: int, *, single: bool = False) -> Iterator[Lesson]:
    """Scene by scene, so that each is loaded once."""
    scene, executor, progress = None, None, runner().progress
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for number, task in enumerate(sorted(tasks, key=lambda task: task.scene), start=1):
            if executor is None or task.scene != scene:
                scene, executor = task.scene, executor_for(load(folder / task.scene), None, Cache(Path(scratch)))
            for alone in (False, True)[: 1 + single]:
                yield _lesson(task, replace(executor, on_step=None), seed, alone=alone)
            if progress:
                progress("Episodes", number, len(tasks))


def _lesson(task: Task, executor: Executor, seed: int, *, alone: bool) -> Lesson:
    rng, fault, slip = random.Random(f"{seed}/{task.id}"), task.fault, None
    if task.plan and not fault and rng.random() < _RECOVERY_SHARE:
        step, kind = rng.choice(task.plan.steps), rng.choice(("retry", "slip", "slip", "replan", "replan"))
        if kind == "slip":
            slip = step.id
        else:
            fault = Fault(tool=step.tool, times=2 if kind == "replan" else 1)
    gateway = Gateway(replace(executor, toolset=with_fault(executor.toolset, fault)))
    teacher = Teacher(gateway, task.plan if task.truth else None, _reason(task), slip)
    return Lesson(task, *taught(teacher, task.question, alone=alone))


def _reason(task: Task) -> str:
    if task.trap == "wrong_sensor":
        return "sensor"
    # An event file that lacks a layer lies beside the whole one.
    return "unknown" if Path(task.scene).name == "event.toml" else "layer"


def _group(task: Task) -> str:
    scene = Path(task.scene)
    return (scene.parent if scene.suffix == ".toml" else scene).as_posix()
