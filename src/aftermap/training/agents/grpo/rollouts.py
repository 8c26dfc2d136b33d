"""One sampled episode, in the terms that rewards need, whichever team played it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from aftermap.benchmarks.suite.judging import Verdict
from aftermap.llm.model import Model

ORC = "ORC"
# `valid` is a plan, call, delivery or answer that was accepted. `false_claim` is a delivery of what is not there.
Deed = Literal["valid", "invalid", "false_claim", "gave_up"]


@dataclass(frozen=True)
class Tokens:
    prompt: tuple[int, ...]
    reply: tuple[int, ...]
    # Places in `reply` where the model chose. The grammar wrote the rest.
    chosen: tuple[int, ...]


@dataclass(frozen=True)
class Move:
    """One reply of the model."""

    role: str
    deed: Deed
    # The episode's answer, or its refusal, rests on this reply.
    fed: bool
    tokens: Tokens


@dataclass(frozen=True)
class Rollout:
    verdict: Verdict
    moves: list[Move]
    # It ended by ORC's own choice: the published DONE.
    done: bool
    # By role, under the names of GeoDisaster's runner counters and failure buckets.
    counts: Mapping[str, Counter[str]]


class Voice(Model, Protocol):
    """The policy, for one episode."""

    @property
    def said(self) -> list[Tokens]:
        """Every reply so far, of all roles."""


class Question(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def text(self) -> str: ...

    def check(self) -> None:
        """Raises InputError if its files are not there."""

    def play(self, voice: Voice, scratch: Path) -> Rollout: ...
