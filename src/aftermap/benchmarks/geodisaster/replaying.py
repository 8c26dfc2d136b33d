"""Running a chain of calls with no agent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aftermap.benchmarks.geodisaster.episode import Episode, ToolResult
from aftermap.benchmarks.geodisaster.records import Task
from aftermap.benchmarks.geodisaster.toolset import GeoDisasterDialect


@dataclass(frozen=True)
class ChainRun:
    # None after a failure.
    answer: Any
    # The failed call's text, or why the evidence gives no answer.
    failure: str | None
    # A tool's `failure_category`, or `no_answer`.
    failure_category: str | None
    # Of each call made, the failed one included.
    results: Sequence[ToolResult]
    episode: Episode


def run_chain(
    task: Task, chain: Sequence[Mapping[str, Any]], root: Path, folder: Path, strict: bool = True
) -> ChainRun:
    """Skips TaskComplete, stops at the first failure, and answers from all the evidence of the chain."""
    episode, results = Episode(GeoDisasterDialect(task, root, folder, strict)), []
    for step in chain:
        if step.get("tool") == "TaskComplete":
            continue
        results.append(result := episode.call(str(step.get("tool")), step.get("args") or {}))
        if not result.ok:
            return ChainRun(None, result.text, result.failure_category, results, episode)
    if episode.why_no_answer or episode.published is None:
        return ChainRun(None, f"No answer: {episode.why_no_answer}", "no_answer", results, episode)
    return ChainRun(episode.published.answer, None, None, results, episode)
