"""What an analytic tool is given, and how a family says that it handles one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from aftermap.benchmarks.geodisaster.handles import Card, Entry
from aftermap.benchmarks.geodisaster.records import Task

Result = dict[str, Any]


class Files(Protocol):
    """The only way to the disk: the files declared in a call's lineage, and the episode's own folder."""

    def exists(self, entry: Entry | str) -> bool:
        """False too for what is not declared."""

    def open(self, entry: Entry | str) -> Path:
        """A declared file, by its entry or its path from the data root. Raises Refusal."""

    def artifact(self, name: str) -> Path:
        """Where to write a generated file."""


@dataclass(frozen=True, eq=False)
class Call:
    task: Task
    # Checked against the tool's schema, though an optional one may be absent or null.
    args: Mapping[str, Any]
    work: Card
    files: Files
    # Every handle of the episode, oldest first.
    cards: Mapping[str, Card]


@dataclass(frozen=True)
class Handler:
    tool: str
    family: str
    function: Callable[[Call], Result]


def handles(tool: str, family: str) -> Callable[[Callable[[Call], Result]], Handler]:
    return lambda function: Handler(tool, family, function)
