"""Rows from the GeoDisaster release: each is a prompt and one reply, in that benchmark's own protocol."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from aftermap.benchmarks.geodisaster.records import identity_of
from aftermap.benchmarks.geodisaster.release import Record, Release, read_lines
from aftermap.core.errors import InputError
from aftermap.plans.stored import explain
from aftermap.training.agents.rows import Row

_GROUP_KEYS = ("split_group_id", "trajectory_content_group_id")


def release_files(data: Path) -> list[Path]:
    """Those of the training split, in the folder that holds multi_agent/ and single_agent/."""
    return [*sorted(data.glob("multi_agent/sft_train/*_train.jsonl")), *data.glob("single_agent/train_turns.jsonl")]


def rows_from_release(data: Path) -> list[Row]:
    release = Release(data.parent, data)
    groups = _groups(release.core_records("train")) if release.has_gold else {}
    return [row for path in release_files(data) for row in rows_from_lines(path, groups)]


def rows_from_lines(path: Path, groups: dict[str, str] | None = None) -> list[Row]:
    """Without `groups`, each task is its own. Only a row's last reply is learnt: it has a row for each earlier one."""
    rows = []
    for number, line in read_lines(path):
        task, role = str(line.get("id", number)), line.get("role", "single")
        messages: Any = line.get("messages")
        if isinstance(messages, list) and all(isinstance(each, dict) for each in messages):
            messages = [x | {"train": False} if x.get("role") == "assistant" else x for x in messages[:-1]] + messages[
                -1:
            ]
        fields = {"id": f"{task}/{role}/{number}", "group": (groups or {}).get(task, task), "messages": messages}
        try:
            rows.append(Row.model_validate(fields | {"role": role, "training_weight": line.get("training_weight", 1)}))
        except ValidationError as error:
            raise InputError(f"{path}, line {number}: {explain(error)}") from None
    return rows


def _groups(records: list[Record]) -> dict[str, str]:
    """Tasks that share a group's id are joined, transitively, under the smallest of their own ids."""
    parents: dict[str, str] = {}
    first: dict[tuple[str, str], str] = {}

    def root(task: str) -> str:
        while parents.setdefault(task, task) != task:
            task = parents[task]
        return task

    for record in records:
        task = identity_of(record).id
        for key in (key for key in _GROUP_KEYS if record.get(key)):
            low, high = sorted((root(task), root(first.setdefault((key, str(record[key])), task))))
            parents[high] = low
    return {task: root(task) for task in parents}
