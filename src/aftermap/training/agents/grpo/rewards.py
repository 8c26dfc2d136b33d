"""The two rewards. docs/agent-training.md gives both as tables."""

from collections import Counter

from aftermap.benchmarks.geodisaster.scoring.counters import rates_of
from aftermap.benchmarks.suite.judging import Verdict
from aftermap.training.agents.grpo.rollouts import ORC, Move, Rollout

_FAULTS = {"invalid": -0.5, "false_claim": -0.75}
_VALID, _FED_A_RIGHT_ANSWER = 0.1, 1.0
# A refusal costs enough that trying pays once about one try in seven is right.
_ENDINGS: dict[Verdict, float] = {"right": 0.0, "refused": -0.2, "failed": -0.3, "wrong": -0.5}

_ORC_COUNTS = {"orc_errors": -0.2, "planning_failure": -0.25, "orc_wrong_step_delegation": -0.25}
_SPECIALIST_COUNTS = {"contract_failures": -0.25, "loop_failures": -0.25, "forbidden_calls": -0.25}
_CALL_RATES = {"TSR": 0.25, "ArgN": 0.18, "ArgV": 0.18, "Inst": 0.16}
_FREE_CALLS = 5


def contract_reward(move: Move, verdict: Verdict) -> float:
    """Of one turn. A fault earns nothing from a good ending, and giving up is not blamed for a bad one."""
    if move.deed in _FAULTS:
        return _FAULTS[move.deed]
    fed = _FED_A_RIGHT_ANSWER if move.fed and verdict == "right" else 0.0
    if move.deed == "gave_up":
        return fed or _ENDINGS["refused"]
    return _VALID + fed + _ENDINGS[verdict]


def published_reward(rollout: Rollout, role: str) -> float:
    """Of one role, for the whole episode."""
    counts = rollout.counts.get(role, Counter())
    rates = rates_of(counts, role)
    reward = 1.8 * (rollout.verdict == "right") + (0.35 if rollout.done else -0.25)
    if role == ORC:
        return reward + 0.45 * rates["orc_valid_rate"] + sum(x * counts[name] for name, x in _ORC_COUNTS.items())
    if counts["calls"]:
        reward += sum(weight * rates[name] for name, weight in _CALL_RATES.items())
    reward += 0.18 * rates["Summ"] + sum(weight * counts[name] for name, weight in _SPECIALIST_COUNTS.items())
    return reward - 0.01 * max(0, counts["calls"] - _FREE_CALLS)


def rewards_of(rollout: Rollout, reward: str) -> list[float]:
    """One for each move."""
    if reward == "published":
        return [published_reward(rollout, move.role) for move in rollout.moves]
    return [contract_reward(move, rollout.verdict) for move in rollout.moves]
