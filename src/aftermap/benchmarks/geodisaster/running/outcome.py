"""How an episode ended, in any setting."""

from dataclasses import dataclass, field
from typing import Any

from aftermap.benchmarks.geodisaster.running.cast import Turn
from aftermap.llm.model import Usage

DONE, ABORTED = "DONE", "ABORTED"


@dataclass(eq=False)
class Played:
    status: str = "RUNNING"
    abort_reason: str | None = None
    # As published, an episode that fails has empty text, or its last summary.
    answer: Any = ""
    # The latest plan, and a team's steps, each with its `status` and `summary`.
    plan: dict[str, Any] | None = None
    steps: list[dict[str, Any]] = field(default_factory=list)
    # Each `{tool, args}` as the model wrote it, the failed ones too.
    calls: list[dict[str, Any]] = field(default_factory=list)
    trace: list[dict[str, Any]] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    # Set where the fault is not the agent's, so that the task may be tried again.
    error: str | None = None

    def end(self, status: str, reason: str | None = None) -> None:
        self.status, self.abort_reason = status, reason

    def lose_model(self, status: str, error: object) -> None:
        """The scorer knows this ending by the word `transport`."""
        self.error = str(error)
        self.end(status, f"runtime_exception: transport error: {error}")
