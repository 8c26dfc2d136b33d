"""A run's scores, by themselves and against another run's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path, PurePath
from typing import Any, get_args

import numpy as np

from aftermap.benchmarks.geodisaster.scoring.sequences import means
from aftermap.benchmarks.intervals import LEVEL, difference_interval, mean_interval
from aftermap.benchmarks.runner.folder import RUN_FILE
from aftermap.benchmarks.suite.conduct import against_gold, contract_metrics
from aftermap.benchmarks.suite.judging import Verdict, verdict
from aftermap.benchmarks.suite.records import CHOSEN_FILE, Record, find_run, is_mishap, read_records
from aftermap.benchmarks.suite.running import check_same_tasks
from aftermap.benchmarks.suite.tasks import Task, read_tasks
from aftermap.core.errors import InputError
from aftermap.core.files import write_json
from aftermap.llm.model import Usage
from aftermap.plans.stored import read_document

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
FACETS = ("split", "family", "dimension", "length", "trap")


@dataclass(frozen=True)
class Marked:
    task: Task
    record: Record
    verdict: Verdict

    @property
    def place(self) -> str:
        """Questions on one scene are resampled together, whichever of its event files they use."""
        path = PurePath(self.task.scene)
        return str(path.parent if path.suffix == ".toml" else path)


def score(
    data: Path, run: Path | None = None, *, against: Path | None = None, limit: int | None = None
) -> dict[str, Any]:
    """Also written into the run's folder, with its page."""
    from aftermap.benchmarks.suite.page import write_page

    tasks, run = read_tasks(data), find_run(data, run)
    every = _marked(run, tasks)
    marked = every[:limit]
    records = [each.record for each in marked]
    planned = [against_gold(each.record.calls, each.task.plan) for each in marked if each.task.plan]
    document = {
        "format": 1,
        **_identity(run),
        **_tally(marked),
        "interval_level": LEVEL,
        "by": {facet: {name: _tally(x) for name, x in _grouped(marked, facet).items()} for facet in FACETS},
        "failures": dict(Counter(record.failure or "agent" for record in records if record.status == "failed")),
        "trajectory": means(planned),
        "contracts": contract_metrics(records),
        "cost": _cost(records),
        "against": _compared(marked, find_run(data, against), tasks) if against else None,
        "page": str(run / "score.html"),
        "warnings": _warnings(run, every),
    }
    write_json(run / "score.json", document)
    write_page(run / "score.html", document, marked)
    return document


def _marked(run: Path, tasks: Sequence[Task]) -> list[Marked]:
    if not (records := read_records(run)):
        raise InputError(f"{run}: holds no finished task.")
    check_same_tasks(run, records, tasks)
    return [Marked(task, x, verdict(task, x.status, x.given)) for task in tasks if (x := records.get(task.id))]


def _identity(run: Path) -> dict[str, Any]:
    settings = read_document(run / RUN_FILE).get("settings", {})
    return {"run": str(run), "agent": settings.get("agent"), "model": settings.get("model")}


def _tally(marked: Sequence[Marked]) -> dict[str, Any]:
    hits = {name: [float(each.verdict == name) for each in marked] for name in VERDICTS}
    places = [each.place for each in marked]
    return {
        "tasks": len(marked),
        **{name: int(sum(values)) for name, values in hits.items()},
        "rates": {name: asdict(mean_interval(values, groups=places)) for name, values in hits.items()},
    }


def _grouped(marked: Sequence[Marked], facet: str) -> dict[str, list[Marked]]:
    groups: dict[Any, list[Marked]] = {}
    for each in marked:
        value = getattr(each.task, facet)
        groups.setdefault("none" if value is None else value, []).append(each)
    return {str(name): groups[name] for name in sorted(groups)}


def _cost(records: Sequence[Record]) -> dict[str, Any]:
    usage = sum((Usage.model_validate(record.agent.usage) for record in records if record.agent), Usage())
    seconds = [record.seconds for record in records]
    totals = usage.model_dump(include={"requests", "input_tokens", "output_tokens"}) | {"seconds": sum(seconds)}
    return {
        "total": totals,
        "per_task": {name: total / len(records) for name, total in totals.items()},
        "median_seconds": float(np.median(seconds)),
        "usd": usage.cost_usd,
    }


def _compared(marked: Sequence[Marked], other: Path, tasks: Sequence[Task]) -> dict[str, Any]:
    theirs = {each.task.id: each.verdict for each in _marked(other, tasks)}
    if not (shared := [each for each in marked if each.task.id in theirs]):
        raise InputError(f"{other}: has no task in common with the run that is scored.")

    def paired(group: Sequence[Marked]) -> dict[str, Any]:
        pairs, places = [(x.verdict, theirs[x.task.id]) for x in group], [x.place for x in group]
        differences = {
            name: difference_interval([a == name for a, _ in pairs], [b == name for _, b in pairs], groups=places)
            for name in ("right", "wrong")
        }
        return {
            "tasks": len(group),
            "only_this_right": sum(a == "right" != b for a, b in pairs),
            "only_other_right": sum(a != "right" == b for a, b in pairs),
            "difference": {name: asdict(interval) for name, interval in differences.items()},
        }

    by_split = {name: paired(group) for name, group in _grouped(shared, "split").items()}
    return {**_identity(other), **paired(shared), "by_split": by_split}


def _warnings(run: Path, marked: Sequence[Marked]) -> list[str]:
    chosen = read_document(run / CHOSEN_FILE).get("ids", []) if (run / CHOSEN_FILE).exists() else []
    notes = {
        "are not finished, and are left out": len(set(chosen) - {each.task.id for each in marked}),
        "could not be played, and count as failed": sum(is_mishap(each.record) for each in marked),
    }
    return [f"{count:,} of the run's tasks {what}. Go on with run --resume." for what, count in notes.items() if count]
