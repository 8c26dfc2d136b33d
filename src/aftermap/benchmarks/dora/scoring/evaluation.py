"""Scores of tasks, gathered into the published `eval.json`."""

from collections.abc import Iterable, Mapping
from typing import Any

from aftermap.benchmarks.dora.scoring.answers import field_scores
from aftermap.benchmarks.dora.scoring.attempts import Attempt
from aftermap.benchmarks.dora.scoring.comparing import Rules
from aftermap.benchmarks.dora.scoring.polygons import Folders
from aftermap.benchmarks.dora.scoring.trajectories import METRICS, trajectory_metrics
from aftermap.benchmarks.dora.tasks import Task

DIGITS = 6
Document = dict[str, Any]
# For each dimension, every task with what was answered.
Answered = Mapping[str, list[tuple[Task, Attempt]]]
_HEADINGS = ("Dim", "Tasks", "Answer", "T-Any", "T-Ord", "T-EM", "ParAcc", "Eff")


def evaluate(answered: Answered, rules: Rules, folders: Folders) -> Document:
    """`dora_score`, `dimensions` and `full`. Each level averages the rounded values of the one below."""
    tasks = {key: [_task(*pair, rules, folders) for pair in pairs] for key, pairs in answered.items()}
    dimensions = {key: _dimension(entries) for key, entries in tasks.items()}
    return {
        "dora_score": _mean(each["dim_score"] for each in dimensions.values()),
        "dimensions": dimensions,
        "full": {key: {**dimensions[key], "tasks": tasks[key]} for key in tasks},
    }


def summary_table(evaluation: Document) -> str:
    dimensions, columns = evaluation["dimensions"], ("dim_score", *METRICS)
    overall = {column: _mean(each[column] for each in dimensions.values()) for column in columns}
    overall["n_tasks"] = sum(each["n_tasks"] for each in dimensions.values())

    def line(name: str, *cells: object) -> str:
        return f"{name:<6}" + "".join(f"{cell:>10}" for cell in cells)

    def row(name: str, figures: Document) -> str:
        return line(name, figures["n_tasks"], *(f"{figures[column]:.{DIGITS}f}" for column in columns))

    rule = "-" * len(line(*_HEADINGS))
    rows = [line(*_HEADINGS), rule, *(row(*each) for each in dimensions.items()), rule, row("DORA", overall)]
    return "\n".join([*rows, "", f"DORA Score: {evaluation['dora_score']:.{DIGITS}f}"])


def _task(task: Task, attempt: Attempt, rules: Rules, folders: Folders) -> Document:
    fields = field_scores(task, attempt, rules, folders)
    metrics = trajectory_metrics(attempt.trajectory, task.gold.trajectory, rules)
    return {
        "sample_id": task.question.sample_id,
        "task_idx": task.question.index,
        "task_score": _mean(fields.values()) if fields else None,
        "field_scores": {name: round(score, DIGITS) for name, score in fields.items()},
        "n_scored_fields": len(fields),
        **{name: round(value, DIGITS) for name, value in metrics.items()},
    }


def _dimension(tasks: list[Document]) -> Document:
    scores = [task["task_score"] for task in tasks if task["task_score"] is not None]
    metrics = {name: _mean(task[name] for task in tasks) for name in METRICS}
    return {"dim_score": _mean(scores), "n_tasks": len(tasks), "n_scored_tasks": len(scores), **metrics}


def _mean(values: Iterable[float]) -> float:
    values = list(values)
    return round(sum(values) / len(values), DIGITS) if values else 0.0
