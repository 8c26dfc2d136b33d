"""What a run answered: the records of one dimension's `benchmark.jsonl`."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from aftermap.core.errors import InputError
from aftermap.core.text import listing

_TAGGED = re.compile(r"<Answer>(.*?)</Answer>", re.IGNORECASE | re.DOTALL)
_FENCED = re.compile(r"```(?:json|JSON)?(.*?)```", re.DOTALL)


@dataclass(frozen=True)
class Attempt:
    answer: Mapping[str, Any] = field(default_factory=dict)
    trajectory: list[Any] = field(default_factory=list)
    # The record that gave the answer has an `error`. Only the strict score heeds it.
    failed: bool = False
    # The gold itself, in a sanity check.
    is_gold: bool = False


def read_attempts(file: Path, warnings: list[str]) -> dict[tuple[str, int], Attempt]:
    """By sample and task index. A later record replaces what it has of an earlier one."""
    attempts: dict[tuple[str, int], Attempt] = {}
    for record in _records(file, warnings):
        key = _task_of(record)
        attempt = attempts.get(key, Attempt())
        if (answer := record.get("predicted_answer", record.get("final_answer"))) is not None:
            attempt = replace(attempt, answer=fields_of(answer), failed=bool(record.get("error")))
        if (steps := record.get("trajectory")) and isinstance(steps, list):
            attempt = replace(attempt, trajectory=steps)
        attempts[key] = attempt
    return attempts


def fields_of(answer: Any) -> Mapping[str, Any]:
    if isinstance(answer, dict):
        return answer
    text = str(answer)
    for wrapper in (_TAGGED, _FENCED):
        if found := wrapper.search(text):
            text = found[1]
    objects = (json_object(each) for each in (text.strip(), *_brace_spans(text)))
    return next((each for each in objects if each is not None), {})


def json_object(text: Any) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (TypeError, ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _records(file: Path, warnings: list[str]) -> Iterator[dict[str, Any]]:
    broken = []
    try:
        with file.open("rb") as lines:
            for at, line in enumerate(lines, 1):
                if (record := json_object(line)) is not None:
                    yield record
                elif line.strip():
                    broken.append(at)
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror or error}") from error
    if broken:
        warnings.append(
            f"{file}: no JSON object on line {listing(broken, limit=3)}; skipped. A task with no "
            "other record counts as unanswered. The published evaluator would stop here."
        )


def _task_of(record: Mapping[str, Any]) -> tuple[str, int]:
    question = str(record.get("question_id") or "")
    before, marker, after = question.rpartition("_task")
    try:
        index = int(after) if marker else 0
    except ValueError:
        index = 0
    return str(record.get("sample_id") or (before if marker else question)), index


def _brace_spans(text: str) -> Iterator[str]:
    """Quotes are not heeded, as published."""
    depth = start = 0
    for brace in re.finditer(r"[{}]", text):
        if brace[0] == "{" and depth == 0:
            start = brace.start()
        depth += 1 if brace[0] == "{" else -1
        if brace[0] == "}" and depth == 0:
            yield text[start : brace.end()]
