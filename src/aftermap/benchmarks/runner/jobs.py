"""What a worker is given, and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Job:
    key: str
    # Called with the worker's number. It is pickled, and is all that the worker learns: keep gold out of it.
    work: Callable[[int], Any]
    time_limit_s: float


@dataclass(frozen=True)
class Outcome:
    key: str
    worker: int
    seconds: float
    result: Any = None
    # The work raised, ran out of time, or took its process down.
    error: str | None = None
