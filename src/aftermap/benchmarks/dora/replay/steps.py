"""Reading a gold trajectory: its steps, which of them a loop expanded, and the steps that placeholders mean."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from aftermap.benchmarks.dora.tools.placeholders import outer_reference

LOOP = "tool.loop"
# As the paper calls them.
_OTHER_NAMES = {
    "logi.loop": LOOP,
    "logi.reduce": "tool.reduce",
    "m.extract_evidence": "report.extract_evidence",
    "m.summarize": "model.summarize",
}


@dataclass(frozen=True)
class Step:
    index: int
    # Dotted; empty if the step names no tool.
    tool: str
    args: Any
    obs: Any
    # For an inner call that follows its loop as a step of its own: the loop, the round's first step, and its item.
    loop: int | None = None
    round_start: int = 0
    item: Any = None


def read_steps(trajectory: list[Any]) -> list[Step]:
    stored = [each if isinstance(each, dict) else {} for each in trajectory]
    steps = [
        Step(index, _name(each), {} if each.get("args") is None else each["args"], _parsed(each.get("obs")))
        for index, each in enumerate(stored)
    ]
    for loop in steps:
        if loop.tool == LOOP and isinstance(loop.args, dict):
            _mark_expansion(loop, steps)
    outer = [step for step in steps if step.loop is None]
    return [replace(step, args=_renumbered(step.args, step, steps, outer)) for step in steps]


def _name(call: Any) -> str:
    given = (call.get("call") or call.get("tool")) if isinstance(call, dict) else None
    name = given.partition("(")[0].strip().removeprefix("functions.") if isinstance(given, str) else ""
    return _OTHER_NAMES.get(name) or (name if "." in name else name.replace("_", ".", 1))


def _parsed(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _mark_expansion(loop: Step, steps: list[Step]) -> None:
    calls = _parsed(loop.args.get("calls"))
    if not isinstance(calls, list) or not calls:
        return
    records = loop.obs if isinstance(loop.obs, list) else None
    for offset, step in enumerate(steps[loop.index + 1 :]):
        turn, position = divmod(offset, len(calls))
        if step.tool != _name(calls[position]) or (records is not None and turn == len(records)):
            return
        item = records[turn].get("item") if records and isinstance(records[turn], dict) else None
        steps[step.index] = replace(step, loop=loop.index, round_start=step.index - position, item=item)


def _renumbered(value: Any, user: Step, steps: list[Step], outer: list[Step]) -> Any:
    """Whether N counts expanded steps is not published. It does, unless only the other reading finds the key."""
    if isinstance(value, dict):
        return {key: _renumbered(each, user, steps, outer) for key, each in value.items()}
    if isinstance(value, list):
        return [_renumbered(each, user, steps, outer) for each in value]
    if reference := outer_reference(value):
        key, number = reference
        for step in (*steps[number : number + 1], *outer[number : number + 1]):
            holds = key == "results" if isinstance(step.obs, list) else isinstance(step.obs, dict) and key in step.obs
            if holds and step.index < user.index:
                return f"<{key}> from trajectory[{step.index}].obs"
    return value
