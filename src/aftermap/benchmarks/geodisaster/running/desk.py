"""One task's tools and shared state, as an agent's loop uses them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aftermap.benchmarks.geodisaster.episode import Episode
from aftermap.benchmarks.geodisaster.records import Task
from aftermap.benchmarks.geodisaster.registry import ANSWER_REF
from aftermap.benchmarks.geodisaster.signatures import OWNERS
from aftermap.benchmarks.geodisaster.toolset import GeoDisasterDialect

_SHOWN_DIGITS = 12


class Desk:
    def __init__(self, task: Task, root: Path, folder: Path) -> None:
        """Files are read under `root`, strictly, and written under `folder`."""
        self._episode = Episode(GeoDisasterDialect(task, root, folder))
        assert self._episode.dialect.task is not None
        # Without the private path entries.
        self.task = self._episode.dialect.task
        # As published, a field keeps its place when it is written again.
        self.fields: dict[str, Any] = {}
        # The number of the call that last wrote each.
        self.written_at: dict[str, int] = {}
        self._calls = 0

    def call(self, tool: str, args: Mapping[str, Any], step: str, role: str | None = None) -> dict[str, Any]:
        """The call's record, as the trace holds it. A `role` may call only its own tools."""
        result = self._episode.call(tool, args, role=role, step=step)
        self._calls += 1
        self.fields.update(result.fields)
        self.written_at.update(dict.fromkeys(result.fields, self._calls))
        return {"tool": tool, "args": args, **result.to_dict()}

    def labels(self, handle: str) -> list[str]:
        return [entry.label for entry in self._episode.dialect.cards[handle].entries]

    @property
    def obstacle(self) -> str | None:
        """Why the episode cannot end yet. Only a valid answer is ever published, so there is one reason."""
        return None if self._episode.published else "answer_reference_not_ready"

    @property
    def answer(self) -> Any:
        return self._episode.published.answer if self._episode.published else None

    @property
    def reference(self) -> str | None:
        """All that a model is shown of the answer."""
        published = self._episode.published
        return f"{ANSWER_REF} (sha256 {published.sha256[:_SHOWN_DIGITS]})" if published else None


def tools_of(role: str | None) -> list[str]:
    """A specialist's tools, or all of them, in alphabetical order."""
    return sorted(name for name, owner in OWNERS.items() if role in (None, owner))
