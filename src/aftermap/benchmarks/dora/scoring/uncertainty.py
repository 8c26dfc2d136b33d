"""Intervals of an evaluation. Scenes are resampled within each dimension, as a scene's tasks share their masks."""

from dataclasses import asdict
from typing import Any

from aftermap.benchmarks.dora.scoring.evaluation import DIGITS, Document
from aftermap.benchmarks.intervals import difference_interval


def intervals_of(evaluation: Document, seed: int, baseline: Document | None = None) -> Document:
    """Of the DORA score and each dimension's, or of their gain over a baseline on the same tasks."""
    rows: dict[str, list[tuple[Any, ...]]] = {}
    for key, dimension in evaluation["full"].items():
        others = [task["task_score"] for task in baseline["full"][key]["tasks"]] if baseline else None
        rows[key] = [
            (task["task_score"], others[at] if others else 0.0, task["sample_id"], key)
            for at, task in enumerate(dimension["tasks"])
            if task["task_score"] is not None
        ]
        # A dimension with nothing to score counts as 0.
        rows[key] = rows[key] or [(0.0, 0.0, "", key)]
    return {
        "dora_score": _interval([row for each in rows.values() for row in each], seed),
        "dimensions": {key: _interval(each, seed) for key, each in rows.items()},
    }


def _interval(rows: list[tuple[Any, ...]], seed: int) -> Document:
    scores, others, scenes, dimensions = zip(*rows, strict=True)
    interval = difference_interval(scores, others, groups=scenes, strata=dimensions, seed=seed)
    return {name: None if value is None else round(value, DIGITS) for name, value in asdict(interval).items()}
