"""`replay`: the tasks of a release, and what was found for each tool."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from aftermap.api.context import announce, runner
from aftermap.benchmarks.dora.checkpoints.catalogue import missing_checkpoints, published_card
from aftermap.benchmarks.dora.release.preparing import MINIATURE_WARNING, is_miniature
from aftermap.benchmarks.dora.replay.driver import DATA_FAULT, DIFFERS, NOT_CHECKED, SAME, Driver, Outcome
from aftermap.benchmarks.dora.replay.paths import Paths
from aftermap.benchmarks.dora.replay.steps import read_steps
from aftermap.benchmarks.dora.tasks import Task, load_tasks
from aftermap.benchmarks.dora.tools.segmenters import SEGMENTERS
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.toolset import dora_tools
from aftermap.benchmarks.runner import jobs
from aftermap.benchmarks.runner.crew import crew_of
from aftermap.core.errors import AftermapError, InputError
from aftermap.core.text import counted, suggest

_COUNTS = ("steps", SAME, DIFFERS, "following", DATA_FAULT, NOT_CHECKED)
_MOST_DIFFERENCES_A_STEP = 20
_TIME_LIMIT_S = 3600


@dataclass(frozen=True)
class Choices:
    dimensions: Sequence[str] = ()
    question_ids: Sequence[str] = ()
    limit: int | None = None
    # Names or patterns such as `vec.*`. The steps before them are run too, but not reported.
    tools: Sequence[str] = ()
    recorded_masks: bool = False
    # Where recorded masks may lie besides the release.
    masks: Sequence[Path] = ()
    # Where the tools' files are kept, if they are.
    keep: Path | None = None

    def reports(self, tool: str) -> bool:
        names = (tool, tool.replace(".", "_"))
        return not self.tools or any(fnmatchcase(name, pattern) for name in names for pattern in self.tools)


def replay(root: Path, choices: Choices) -> dict[str, Any]:
    root = root.absolute()
    _check(choices)
    tasks = load_tasks(root, choices.dimensions, choices.question_ids, choices.limit)
    tools: dict[str, Counter[str]] = defaultdict(Counter)
    unchecked: Counter[str] = Counter()
    findings, replayed = [], 0
    for task, outcomes in zip(tasks, _replayed(tasks, root, choices), strict=True):
        replayed += bool(outcomes)
        for outcome in outcomes:
            tools[outcome.step.tool or "?"].update(["steps", outcome.verdict])
            tools[outcome.step.tool or "?"]["following"] += outcome.follows is not None
            if outcome.verdict == NOT_CHECKED:
                unchecked[str(outcome.reason)] += 1
            elif outcome.verdict != SAME:
                findings.append(_finding(task, outcome))
    total = {name: sum(counts[name] for counts in tools.values()) for name in _COUNTS}
    warnings = [f"Not checked, {counted(count, 'step')}: {reason}" for reason, count in unchecked.most_common()]
    if not (compared := total[SAME] + total[DIFFERS]):
        warnings.append("No step was compared.")
    return {
        "format": 1,
        "status": "same" if compared and not findings else "differs" if total[DIFFERS] else "incomplete",
        "tasks": replayed,
        "total": total,
        "tools": {tool: {name: tools[tool][name] for name in _COUNTS} for tool in sorted(tools)},
        "findings": sorted(findings, key=lambda finding: (finding["tool"], finding["follows"] is not None)),
        "warnings": warnings + [MINIATURE_WARNING] * is_miniature(root),
    }


def _check(choices: Choices) -> None:
    for pattern in choices.tools:
        if not any(map(Choices(tools=[pattern]).reports, dora_tools())):
            raise InputError(f"--tools {pattern}: matches no tool. {suggest(pattern, dora_tools())}")
    for folder in choices.masks:
        if not folder.is_dir():
            raise InputError(f"--masks-dir {folder}: there is no such folder.")
    if choices.keep and choices.keep.exists() and not choices.keep.is_dir():
        raise InputError(f"--out {choices.keep}: is a file, not a folder.")


def _replayed(tasks: Sequence[Task], root: Path, choices: Choices) -> Iterator[list[Outcome]]:
    if not (crew := crew_of(None)).cluster:
        for position, task in enumerate(tasks, 1):
            announce(f"Task {position} of {len(tasks)}: {task.question.id}")
            yield _attempt(task, root, choices, 0)
        return
    ended: dict[str, jobs.Outcome] = {}
    work = [jobs.Job(str(n), partial(_attempt, task, root, choices), _TIME_LIMIT_S) for n, task in enumerate(tasks)]
    crew.run(work, lambda outcome: ended.update({outcome.key: outcome}), runner().progress)
    for task, job in zip(tasks, work, strict=True):
        if ended[job.key].error is not None:
            raise AftermapError(f"Task {task.question.id} could not be replayed: {ended[job.key].error}")
        yield ended[job.key].result


def _attempt(task: Task, root: Path, choices: Choices, _worker: int) -> list[Outcome]:
    return list(_outcomes(task, root, choices))


def _outcomes(task: Task, root: Path, choices: Choices) -> Iterator[Outcome]:
    question, steps = task.question, read_steps(task.gold.trajectory)
    last = max((step.index for step in steps if choices.reports(step.tool)), default=-1)
    absent = missing_checkpoints(root / "checkpoints")
    lacking = {
        f"seg.{x.name}": file for x in SEGMENTERS if absent and (file := published_card(x.model).weights) in absent
    }
    places = [root, root / "images", *(folder.absolute() for folder in choices.masks)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = choices.keep / question.dimension / question.id if choices.keep else Path(scratch)
        # The parts are named too, because they may be links to another disk.
        space = Space(folder, [*places, root / "tasks"], checkpoints=root / "checkpoints")
        paths = Paths(space.folder, question.inputs, places)
        driver = Driver(steps, space, paths, choices.recorded_masks, lacking)
        # The range comes first, so that no step after the last wanted one is run.
        for _, outcome in zip(range(last + 1), driver.outcomes(), strict=False):
            if choices.reports(outcome.step.tool):
                yield outcome


def _finding(task: Task, outcome: Outcome) -> dict[str, Any]:
    return {
        "tool": outcome.step.tool or "?",
        "verdict": outcome.verdict,
        "dimension": task.question.dimension,
        "question_id": task.question.id,
        "step": outcome.step.index,
        "reason": outcome.reason,
        "follows": outcome.follows,
        "difference_count": len(outcome.differences),
        "differences": [asdict(each) for each in outcome.differences[:_MOST_DIFFERENCES_A_STEP]],
    }
