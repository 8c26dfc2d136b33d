"""All that a team knows at one moment. Prompts are made from this and nothing else."""

from dataclasses import dataclass, field
from typing import Any, Literal

from aftermap.agents.episode import Episode
from aftermap.agents.gateway import Gateway, Observation
from aftermap.plans.tool import Tool

ORC, VISUAL = "ORC", "VRA"
MOST_STEPS, MOST_TURNS, MOST_REPLANS = 6, 8, 2
# The kind of deliverable that is a handle which was looked at.
VIEW = "view"


@dataclass(frozen=True)
class Turn:
    """A specialist's call, and what came of it."""

    tool: str | None
    arguments: Any
    outcome: Observation
    picture: bytes | None = field(default=None, repr=False)


@dataclass(eq=False)
class Contract:
    # Distinct over the whole episode, re-plans included.
    id: str
    agent: str
    subtask: str
    needs: list[str]
    # Name to kind.
    delivers: dict[str, str]
    status: Literal["pending", "running", "done", "failed", "dropped"] = "pending"
    # Replies of the model, and the calls in them.
    replies: int = 0
    turns: list[Turn] = field(default_factory=list)
    # Name to handle.
    delivered: dict[str, str] = field(default_factory=dict)
    # How it ended, for ORC alone: it may be the specialist's own, unchecked words.
    report: str = ""

    @property
    def terms(self) -> dict[str, Any]:
        return {"agent": self.agent, "subtask": self.subtask, "needs": self.needs, "delivers": self.delivers}


@dataclass(eq=False)
class Board:
    episode: Episode
    # Of every plan so far.
    contracts: list[Contract] = field(default_factory=list)
    plans_left: int = 1 + MOST_REPLANS
    # Why ORC's replies were turned down, since a step last ran.
    objections: list[str] = field(default_factory=list)

    @property
    def gateway(self) -> Gateway:
        return self.episode.gateway

    @property
    def roles(self) -> list[str]:
        """The specialists who have anything to work with."""
        owners = self.gateway.executor.toolset.owners
        seeing = {VISUAL} if self.can_look(VISUAL) else set()
        return sorted(({owners[name] for name in self.gateway.tools if name in owners} | seeing) - {ORC})

    @property
    def next_pending(self) -> Contract | None:
        return next((contract for contract in self.contracts if contract.status == "pending"), None)

    @property
    def delivered(self) -> dict[str, str]:
        """Name to handle. A later delivery replaces an earlier one of its name."""
        return {name: handle for contract in self.contracts for name, handle in contract.delivered.items()}

    def can_look(self, role: str) -> bool:
        return role == VISUAL and self.episode.model.vision

    def tools_of(self, role: str) -> list[Tool]:
        owners = self.gateway.executor.toolset.owners
        return [tool for name, tool in self.gateway.tools.items() if owners.get(name) == role]

    def results(self, role: str | None = None) -> dict[str, Turn]:
        """By handle, oldest first: what this role has computed, or anyone."""
        turns = [turn for contract in self.contracts if role in (None, contract.agent) for turn in contract.turns]
        return {turn.outcome.handle: turn for turn in turns if turn.outcome.handle and not turn.picture}

    def violation(self, role: str, phase: str, category: str, text: str, **fields: Any) -> Observation:
        self.gateway.note(role, phase, ok=False, category=category, text=text, **fields)
        return Observation(advice=text, category=category)
