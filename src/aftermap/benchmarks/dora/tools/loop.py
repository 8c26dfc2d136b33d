"""`tool.loop`: the same calls for each item of a list. It reaches declared tools only, and its work is bounded."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator

from aftermap.benchmarks.dora.tools.declaring import OMITTED, DoraTool, dora_tool
from aftermap.benchmarks.dora.tools.placeholders import holds_placeholder, outer_reference, resolved
from aftermap.benchmarks.dora.tools.quirks.looping import COMPOSED_MASK, DOTTED_ONLY, REACHABLE_SERVERS, UNPROTECTED
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.toolset import decoded, observe, tool_named
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path

# Each holds for a loop together with those inside it.
MOST_CALLS = 200_000
MOST_LEVELS = 3
MOST_RESULT_BYTES = 200_000_000

_CORNERS = ("x1", "x2", "y1", "y2")
_Object = dict[str, Any]


@dataclass
class _Budget:
    calls: int = 0
    levels: int = 0
    result_bytes: int = 0

    def check(self) -> None:
        for used, most, what in (
            (self.calls, MOST_CALLS, "calls"),
            (self.levels, MOST_LEVELS, "levels of nesting"),
            (self.result_bytes, MOST_RESULT_BYTES, "bytes of results"),
        ):
            if used > most:
                raise InputError(f"A loop may have at most {most:,} {what}. Split the work, or filter the items.")


_budget: ContextVar[_Budget | None] = ContextVar("budget", default=None)


@contextmanager
def _one_level_deeper() -> Iterator[_Budget]:
    budget = _budget.get() or _Budget()
    token = _budget.set(budget)
    budget.levels += 1
    try:
        budget.check()
        yield budget
    finally:
        # An excess stays on record, so that it ends the outer loops too.
        if budget.levels <= MOST_LEVELS:
            budget.levels -= 1
        _budget.reset(token)


@dataclass(frozen=True)
class _Call:
    tool: DoraTool
    arguments: _Object
    # The arguments that hold placeholders. The others are not searched again for each item.
    varying: tuple[str, ...]

    @classmethod
    def of(cls, call: Any) -> "_Call":
        name = (call.get("call") or call.get("tool")) if isinstance(call, dict) else None
        if not isinstance(name, str) or not isinstance(arguments := decoded(call.get("args") or {}), dict):
            raise InputError('Write each of `calls` as {"call": "calc.add", "args": {"a": 1, "b": 2}}.')
        name = name.strip().removeprefix("functions.")
        tool = tool_named(name)
        if tool.server not in REACHABLE_SERVERS:
            raise InputError(f"{tool.name} cannot be called in a loop. Call it by itself.")
        if tool.name in DOTTED_ONLY and name != tool.name:
            raise InputError(f"In a loop, write '{name}' as '{tool.name}'.")
        return cls(tool, arguments, tuple(key for key, value in arguments.items() if holds_placeholder(value)))

    def filled(self, item: Any, bind: dict[str, str], trajectory: list[Any], steps: list[Any]) -> _Object:
        arguments = dict(self.arguments)
        for key in self.varying:
            arguments[key] = resolved(arguments[key], trajectory, steps, item)
        for argument, key in bind.items():
            if argument not in arguments:
                continue
            if isinstance(item, dict) and key in item:
                arguments[argument] = resolved(item[key], trajectory, steps, item)
            elif outer_reference(key) and (value := resolved(key, trajectory)) is not key:
                arguments[argument] = value
        return arguments

    def run(self, space: Space, arguments: _Object) -> Any:
        composing = self.tool.name == "mask.compose_multiclass"
        output_name = arguments.pop("output_name", None) if composing else None
        observation = observe(self.tool, space, arguments)
        if self.tool.name in UNPROTECTED and "error" in observation:
            raise InputError(f"{self.tool.name}: {observation['error']}")
        if composing:
            target = space.write(output_name or COMPOSED_MASK)
            with atomic_path(target) as partial:
                shutil.copyfile(observation["mask_path"], partial)
            observation["mask_path"] = str(target)
        return observation


def _is_window(item: Any) -> bool:
    return isinstance(item, list) and len(item) == len(_CORNERS)


def _window(corners: list[Any]) -> _Object:
    try:
        return dict(zip(_CORNERS, map(int, corners), strict=True))
    except (TypeError, OverflowError):
        raise ValueError(f"a window is four numbers, not {corners!r}") from None


def _with_windows(items: Any) -> Any:
    return [_window(item) if _is_window(item) else item for item in items] if isinstance(items, list) else items


@dora_tool("tool.loop", "analysis", "item last_obs")
def loop(
    space: Space,
    calls: list[_Object],
    loop_over: Annotated[list[_Object], BeforeValidator(_with_windows)],
    bind: dict[str, str] = OMITTED,
    grid_n: int = OMITTED,
    return_all: bool = True,
    show_progress: bool = True,
    trajectory: list[_Object] = OMITTED,
) -> Any:
    """Run `calls`, each {call, args}, for every item of `loop_over`; gives a list of {item, last_obs}. An argument
    may be "<item.A.B>", a path in the item, or "<KEY> from step[N].obs", a result of this item's Nth call (from 0).
    `bind` maps arguments that are in `args` to keys of the item. A window of ras.grid_windows becomes an item
    {x1, x2, y1, y2}; `grid_n` adds row_idx and col_idx. The poi, vis, report and model tools cannot be called."""
    trajectory = trajectory or []
    items = _listed(space, loop_over, trajectory)
    with _one_level_deeper() as budget:
        budget.calls += len(items) * max(len(calls), 1)
        budget.check()
        prepared = [_Call.of(call) for call in calls] if items else []
        records = []
        for position, given in enumerate(items):
            item = _item(given, position, grid_n)
            steps: list[Any] = []
            for call in prepared:
                steps.append(call.run(space, call.filled(item, bind or {}, trajectory, steps)))
                # Results can quote earlier ones, so their size can double with each call.
                budget.result_bytes += len(json.dumps(steps[-1]))
                budget.check()
            if return_all:
                records.append({"item": item, "last_obs": steps[-1] if steps else None})
    return records if return_all else {"iteration_count": len(items), "results": []}


def _listed(space: Space, loop_over: Any, trajectory: list[Any]) -> list[Any]:
    """Only a direct call can give a placeholder or a path."""
    if outer_reference(loop_over):
        loop_over = resolved(loop_over, trajectory)
        if outer_reference(loop_over):
            return []
    if isinstance(loop_over, str) and loop_over.lower().endswith((".geojson", ".json")):
        document = json.loads(space.read(loop_over).read_text(encoding="utf-8-sig"))
        loop_over = document.get("features") if isinstance(document, dict) else document
    if not isinstance(loop_over, list):
        raise InputError(f"loop_over must be a list, or a file of features, not {loop_over!r:.80}.")
    return loop_over


def _item(given: Any, position: int, grid_n: int | None) -> Any:
    row, column = divmod(position, int(grid_n)) if grid_n else (None, None)
    if _is_window(given):
        return {**_window(given), "row_idx": row, "col_idx": column}
    if not isinstance(given, dict):
        return {"value": given}
    item = given["item"] if "item" in given and "last_obs" in given else given
    if grid_n and isinstance(item, dict) and not ("row_idx" in item and "col_idx" in item):
        return {**item, "row_idx": row, "col_idx": column}
    return item
