"""The published files of a run."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from aftermap.benchmarks.adapting import alias
from aftermap.benchmarks.dora.tasks import DIMENSIONS, Question
from aftermap.benchmarks.runner import journal
from aftermap.benchmarks.runner.folder import file_name
from aftermap.benchmarks.runner.jobs import Outcome
from aftermap.core.files import write_json, write_text

Record = dict[str, Any]


@dataclass(frozen=True)
class Attempt:
    answer: Any
    trajectory: list[Record] = field(default_factory=list)

    @property
    def is_blank(self) -> bool:
        return not self.answer or (isinstance(self.answer, dict) and all(x is None for x in self.answer.values()))


def step_of(name: str, arguments: Any, observation: Any) -> Record:
    given = arguments if isinstance(arguments, Mapping) else {}
    return {"call": f"{alias(name)}({', '.join(given)})", "args": dict(given), "obs": observation}


def journal_of(run: Path, dimension: str) -> Path:
    return run / DIMENSIONS[dimension] / "benchmark.jsonl"


def scratch_of(run: Path, question: Question, worker: int) -> Path:
    return run / DIMENSIONS[question.dimension] / "workers" / f"w{worker}" / "tmp" / file_name(question.id)


def succeeded(record: Record) -> bool:
    return bool(record.get("predicted_answer")) and not record.get("error")


def finished(run: Path, dimension: str) -> set[str]:
    """The scoped ids that need no other attempt."""
    records = journal.read(journal_of(run, dimension))
    return {str(record.get("task_scoped_question_id")) for record in records if succeeded(record)}


def keep(run: Path, question: Question, outcome: Outcome) -> Record:
    attempt = outcome.result if outcome.error is None else Attempt(f"Error: {outcome.error}")
    record = {
        "question_id": question.id,
        "task_scoped_question_id": question.scoped_id,
        "task_category": question.category,
        "task_category_code": question.category_code,
        "sample_id": question.sample_id,
        "worker_id": outcome.worker,
        "question": question.text,
        "predicted_answer": attempt.answer,
        "error": outcome.error,
        "trajectory": attempt.trajectory,
        "elapsed_time": round(outcome.seconds, 3),
        "timestamp": _now(),
    }
    lines = journal_of(run, question.dimension)
    # The line comes last, since it is what marks the task as done.
    renamed = {"final_answer" if key == "predicted_answer" else key: value for key, value in record.items()}
    name = f"{file_name(question.scoped_id.replace('::', '__'))}_trajectory.json"
    write_text(lines.parent / "trajectories" / name, json.dumps(renamed, indent=2) + "\n")
    journal.append(lines, record)
    return record


def write_stats(run: Path, dimension: str) -> None:
    """Over every line, so a retried task counts twice."""
    lines = journal_of(run, dimension)
    if records := journal.read(lines):
        stats = {
            "total": len(records),
            "success": sum(map(succeeded, records)),
            "failed": sum(record.get("error") is not None for record in records),
            "avg_time": sum(record.get("elapsed_time") or 0 for record in records) / len(records),
            "timestamp": _now(),
        }
        write_json(lines.with_name("run_stats.json"), stats)


def _now() -> str:
    return datetime.now().isoformat()
