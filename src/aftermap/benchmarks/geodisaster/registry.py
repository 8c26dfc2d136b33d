"""The one answer of an episode. The runtime builds it from evidence; a model only ever names it."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from aftermap.agents.answer_schema import violations
from aftermap.benchmarks.geodisaster.dispatch import PROCESSORS, family_module
from aftermap.benchmarks.geodisaster.projection import MISSING, Payloads
from aftermap.benchmarks.geodisaster.records import Task
from aftermap.core.errors import InputError

ANSWER_REF = "ANSWER_JSON:answer_1"


class NoAnswerError(InputError):
    """The evidence so far gives no valid answer."""


@dataclass(frozen=True)
class Published:
    answer: Any
    sha256: str
    produced_by_step: int | str
    produced_by_tool: str


def answer_hash(answer: Any) -> str:
    text = json.dumps(answer, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return hashlib.sha256(text.encode()).hexdigest()


def publish(task: Task, payloads: Payloads, step: int | str, tool: str) -> Published:
    """Raises NoAnswerError, which says what is lacking."""
    if task.answer_schema is None or task.family not in PROCESSORS:
        raise NoAnswerError("the record has no answer schema, or is of no known family")
    try:
        answer = family_module(task.family, "answers").project(task, payloads)
        if answer is None or answer is MISSING:
            raise NoAnswerError("the evidence lacks a value that the answer needs")
        digest = answer_hash(answer)
        errors = violations(answer, task.answer_schema)
    except (LookupError, TypeError, ValueError, AttributeError, InputError) as error:
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise NoAnswerError(cause) from error
    if errors:
        raise NoAnswerError(f"it breaks the schema: {'; '.join(errors)}")
    return Published(answer, digest, step, tool)
