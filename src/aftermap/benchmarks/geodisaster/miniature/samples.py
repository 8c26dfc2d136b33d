"""What a family gives the miniature release: files on disk, and tasks with answers worked out apart from the tools."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class SampleTask:
    id: str
    question: str
    answer_schema: Mapping[str, Any]
    # Input cards by handle, without `question_1`.
    cards: Mapping[str, Mapping[str, Any]]
    # Each `{tool, args}`, without the closing TaskComplete.
    chain: list[dict[str, Any]]
    expected: Any
