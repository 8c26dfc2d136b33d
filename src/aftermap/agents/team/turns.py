"""Each reply of the model in an episode, with what it was shown and what it caused. Rewards are given to these."""

from dataclasses import dataclass, field

from aftermap.agents.episode import Episode
from aftermap.llm.model import Message, ToolSpec
from aftermap.plans.evidence import TraceEntry


@dataclass(frozen=True)
class ModelTurn:
    # ORC, GA, PA or VRA; "agent" outside a team.
    role: str
    # The contract that a specialist worked on.
    step: str | None
    # In the terse style, each of a role's turns extends its last, and earlier calls are assistant messages of text.
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...]
    reply: Message
    # A plan's dispatches and unmet needs are ORC's. The end of a contract belongs to its specialist's last turn.
    entries: list[TraceEntry] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return all(entry.ok for entry in self.entries)


def turns_of(episode: Episode) -> list[ModelTurn]:
    """In order. Call it once the episode is played."""
    trace, requests = episode.gateway.trace, episode.requests
    turns: list[ModelTurn] = []
    latest: dict[str, ModelTurn] = {}
    for number, (request, completion) in enumerate(zip(requests, episode.completions, strict=True), start=1):
        turn = ModelTurn(request.role, request.step, request.messages, request.tools, completion.message)
        turns.append(turn)
        latest[turn.role] = turn
        for entry in trace[request.traced : requests[number].traced if number < len(requests) else None]:
            latest.get(entry.role, turn).entries.append(entry)
    return turns
