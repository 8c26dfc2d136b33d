"""How much better each turn was than its like in the other rollouts of the same question."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from statistics import fmean, stdev

from aftermap.training.agents.grpo.rewards import contract_reward, published_reward
from aftermap.training.agents.grpo.rollouts import Move, Rollout

_TINY = 1e-8


def advantages_of(group: Sequence[Rollout], reward: str) -> list[list[float]]:
    """For each rollout, one for each move."""
    return _by_role(group) if reward == "published" else _by_turn(group)


def standardised(rewards: Sequence[float]) -> list[float]:
    spread = stdev(rewards) if len(rewards) > 1 else 0
    return [(x - fmean(rewards)) / (spread + _TINY) if spread > _TINY else 0.0 for x in rewards]


def _by_role(group: Sequence[Rollout]) -> list[list[float]]:
    roles = {move.role for rollout in group for move in rollout.moves}
    scores = {role: standardised([published_reward(rollout, role) for rollout in group]) for role in roles}
    return [[scores[move.role][at] for move in rollout.moves] for at, rollout in enumerate(group)]


def _by_turn(group: Sequence[Rollout]) -> list[list[float]]:
    """Not divided by a spread, which would make a slip weigh as much as a wrong answer."""
    kinds = [_kinds(rollout.moves) for rollout in group]
    earned: dict[Hashable, list[float]] = defaultdict(list)
    for rollout, of_moves in zip(group, kinds, strict=True):
        for move, of_move in zip(rollout.moves, of_moves, strict=True):
            for kind in of_move:
                earned[kind].append(contract_reward(move, rollout.verdict))

    def advantage(same_reply: Hashable, *wider: Hashable) -> float:
        peers = next((earned[kind] for kind in wider if len(earned[kind]) > 1), earned[same_reply])
        # The same reply to the same prompt is one choice, whatever luck followed it.
        difference = fmean(earned[same_reply]) - fmean(peers)
        return difference if abs(difference) > _TINY else 0.0

    return [[advantage(*of_move) for of_move in of_moves] for of_moves in kinds]


def _kinds(moves: Sequence[Move]) -> list[tuple[Hashable, ...]]:
    """What a turn may share with others, closest first: its reply, its prompt, its place in its role, its role."""
    places: Counter[str] = Counter()
    kinds: list[tuple[Hashable, ...]] = []
    for move in moves:
        places[move.role] += 1
        role, tokens = move.role, move.tokens
        kinds.append(((role, tokens.prompt, tokens.reply), (role, tokens.prompt), (role, places[role]), role))
    return kinds
