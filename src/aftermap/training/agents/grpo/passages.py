"""A group's turns, packed into as few and as short forward passes as will do."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from aftermap.training.agents.grpo.rollouts import Rollout


@dataclass(frozen=True)
class Span:
    """One turn's chosen tokens, by their places in a passage."""

    places: tuple[int, ...]
    advantage: float
    # Over the rollouts that hold this turn, the sum of 1 / their number of turns.
    weight: float


@dataclass(frozen=True)
class Passage:
    role: str
    tokens: tuple[int, ...]
    spans: list[Span]


def passages_of(group: Sequence[Rollout], advantages: Sequence[Sequence[float]]) -> list[Passage]:
    """Turns without an advantage are left out. A turn that starts a longer conversation is read as part of that."""
    weights: dict[tuple[str, tuple[int, ...], tuple[int, ...], float], float] = defaultdict(float)
    for rollout, of_moves in zip(group, advantages, strict=True):
        for move, advantage in zip(rollout.moves, of_moves, strict=True):
            said = move.tokens
            if advantage and said.chosen:
                places = tuple(len(said.prompt) + at for at in said.chosen)
                tokens = (said.prompt + said.reply)[: places[-1] + 1]
                weights[move.role, tokens, places, advantage] += 1 / len(rollout.moves)
    passages: list[Passage] = []
    for (role, tokens, places, advantage), weight in sorted(weights.items(), key=lambda each: -len(each[0][1])):
        host = next((x for x in passages if x.role == role and x.tokens[: len(tokens)] == tokens), None)
        if host is None:
            passages.append(host := Passage(role, tokens, []))
        host.spans.append(Span(places, advantage, weight))
    return passages
