"""Whether a reply is right."""

from collections.abc import Sequence
from typing import Any, Literal

from aftermap.agents.answer import Reply
from aftermap.benchmarks.suite.tasks import Task, Truth
from aftermap.core.units import Unit

Verdict = Literal["right", "wrong", "refused", "failed"]
# A value and its unit.
Given = tuple[Any, str | None]
_PHYSICAL = ("m", "s", "kg")


def verdict(task: Task, status: str, given: Sequence[Given]) -> Verdict:
    """The answer's first fields must be the truth's, in order. Further fields are free."""
    if status == "failed":
        return "failed"
    if status == "refused":
        return "refused" if task.truth else "right"
    if not task.truth or len(given) < len(task.truth):
        return "wrong"
    return "right" if all(matches(truth, *each) for truth, each in zip(task.truth, given, strict=False)) else "wrong"


def given_by(reply: Reply) -> list[Given]:
    """The headline first."""
    figures = reply.run.evidence.answer if reply.run and reply.status == "answered" else {}
    return [(figures[name].value, figures[name].unit) for name in sorted(figures, key=lambda x: x != reply.headline)]


def matches(truth: Truth, value: Any, unit: str | None) -> bool:
    if isinstance(truth.value, bool):
        return value is truth.value
    if isinstance(truth.value, str | list):
        return _names(value) == _names(truth.value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    own, wanted = Unit.parse(unit), Unit.parse(truth.unit)
    # What is counted has many names: facilities, schools, rows.
    if any(own.dimensions.get(base) != wanted.dimensions.get(base) for base in _PHYSICAL):
        return False
    return abs(value * own.size / wanted.size - truth.value) <= truth.tolerance + 1e-9 * abs(truth.value)


def _names(value: Any) -> list[str]:
    return sorted(str(each).casefold() for each in (value if isinstance(value, list | tuple) else [value]))
