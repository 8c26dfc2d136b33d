"""The handles of one episode, and the files that each descends from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from aftermap.core.errors import InputError


class Refusal(InputError):
    """A tool will not do this. `category` is the published `failure_category`."""

    def __init__(self, reason: str, category: str = "worker_rejection") -> None:
        super().__init__(reason)
        self.category = category


@dataclass(frozen=True)
class Entry:
    """A file or folder that an input card declares."""

    # Relative to the data root, as declared.
    path: str
    label: str
    # The whole path entry, with `optional`, `temporal_role` and the like.
    fields: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Card:
    handle: str
    type: str
    # An input's card as released. For a produced handle, what its tool stored: a scene has `role` and `time`; a work
    # handle `mode`, `requested_mode` and `checks`; any other `tool`, `tool_args` and `processor`.
    fields: Mapping[str, Any] = field(default_factory=dict)
    # What it was made from: a scene from its `input`, a work handle from its slots, any other from its `work`.
    parents: Mapping[str, "Card"] = field(default_factory=dict)
    # Unrounded. None for inputs, scenes and work handles.
    result: Mapping[str, Any] | None = None
    entries: tuple[Entry, ...] = ()

    def ancestry(self) -> Iterator["Card"]:
        """Itself, then what it was made from, depth first."""
        yield self
        for parent in self.parents.values():
            yield from parent.ancestry()

    @property
    def lineage(self) -> list["Card"]:
        """The input cards that it descends from, in order."""
        return list(dict.fromkeys(card for card in self.ancestry() if not card.parents))

    @property
    def declared(self) -> list[Entry]:
        return list({entry.path: entry for card in self.lineage for entry in card.entries}.values())

    @property
    def prepared(self) -> "Card | None":
        """The PrepareScene handle behind it."""
        return next((card for card in self.ancestry() if card.type == "work"), None)
