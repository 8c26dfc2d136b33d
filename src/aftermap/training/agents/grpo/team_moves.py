"""What each turn of our own team did, read from the episode's trace."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from aftermap.agents.answer import Reply
from aftermap.agents.team.turns import ModelTurn
from aftermap.benchmarks.suite.judging import given_by, verdict
from aftermap.benchmarks.suite.tasks import Task
from aftermap.plans.evidence import TraceEntry
from aftermap.training.agents.grpo.rollouts import ORC, Deed, Move, Rollout, Tokens

# These end a contract because of earlier turns, each of which is judged by itself.
_EXHAUSTED = ("too_many_errors", "out_of_turns")
_BAD_ARGUMENTS = ("invalid_arguments", "invalid_reply")


def rollout_of(task: Task, reply: Reply, turns: Sequence[ModelTurn], said: Sequence[Tokens]) -> Rollout:
    entries = [entry for turn in turns for entry in turn.entries]
    faults = [x for x in entries if task.fault and (x.tool, x.category) == (task.fault.tool, "tool_failure")]
    # An injected fault is no fault of the call that met it.
    excused = faults[: task.fault.times] if task.fault else []
    behind = {f"${step.id}" for step in reply.run.evidence.steps} if reply.run and reply.status == "answered" else set()
    useful = [entry for entry in entries if entry.handle in behind]
    moves = []
    for turn, tokens in zip(turns, said, strict=True):
        deed = _deed(turn, excused)
        fed = reply.status == "refused" if deed == "gave_up" else any(_feeds(x, useful) for x in turn.entries)
        moves.append(Move(turn.role, deed, fed, tokens))
    ending = verdict(task, reply.status, given_by(reply))
    return Rollout(ending, moves, reply.status != "failed", _counts(turns, moves))


def _deed(turn: ModelTurn, excused: Sequence[TraceEntry]) -> Deed:
    if any(x.category == "gave_up" or x.phase == "refusal" for x in turn.entries):
        return "gave_up"
    errors = {x.category for x in turn.entries if not x.ok and x not in excused and x.category not in _EXHAUSTED}
    # A terse step ends with its last call, and so claims nothing.
    if "missing_deliverable" in errors and not any(x.phase == "tool" for x in turn.entries):
        return "false_claim"
    return "invalid" if errors else "valid"


def _feeds(entry: TraceEntry, useful: Sequence[TraceEntry]) -> bool:
    """`useful` are the calls that the answer was computed from."""
    if entry.phase == "tool":
        return any((x.tool, x.arguments) == (entry.tool, entry.arguments) for x in useful)
    if entry.phase in ("dispatch", "contract"):
        return entry.ok and any(x.step == entry.step for x in useful)
    return entry.ok and entry.phase == "answer"


def _counts(turns: Sequence[ModelTurn], moves: Sequence[Move]) -> dict[str, Counter[str]]:
    """The nearest things to GeoDisaster's counters. A checked delivery stands for a concrete summary."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for turn, move in zip(turns, moves, strict=True):
        own, categories = counts[turn.role], [entry.category for entry in turn.entries]
        if turn.role == ORC:
            erred = move.deed == "invalid"
            own.update(orc_events=1, valid_orc_events=int(not erred), orc_errors=int(erred))
            own["planning_failure"] |= any(x in categories for x in ("invalid_plan", "out_of_plans"))
            own["orc_wrong_step_delegation"] |= "wrong_step" in categories
            continue
        own.update(turns=1, valid_turns=int("invalid_reply" not in categories))
        own.update(forbidden_calls=categories.count("forbidden_tool"), loop_failures=categories.count("out_of_turns"))
        for entry in turn.entries:
            if entry.phase == "tool":
                sound = int(entry.category not in _BAD_ARGUMENTS)
                own.update(calls=1, ok_calls=int(entry.ok), calls_with_right_names=sound, calls_with_right_values=sound)
            elif entry.phase == "contract":
                own.update(ended_steps=1, concrete_summaries=int(entry.ok), contract_failures=int(not entry.ok))
    return dict(counts)
