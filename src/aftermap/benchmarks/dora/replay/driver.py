"""Replaying one task.

Placeholders take the recorded values, so a wrong number is reported once, where it arises. Files cannot be treated
so, because they are not recorded: a step that reads a file from a step that differed is marked as following it.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aftermap.benchmarks.dialect import CallError
from aftermap.benchmarks.dora.replay.comparing import Comparison, Difference, is_stub
from aftermap.benchmarks.dora.replay.paths import Paths, file_names_in, is_file_name, pieces
from aftermap.benchmarks.dora.replay.steps import LOOP, Step
from aftermap.benchmarks.dora.tools.declaring import DoraTool
from aftermap.benchmarks.dora.tools.placeholders import holds_placeholder, resolved
from aftermap.benchmarks.dora.tools.raster_files import read_image
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.toolset import checked, decoded, observe, tool_named
from aftermap.core.errors import InputError

SAME, DIFFERS, DATA_FAULT, NOT_CHECKED = "same", "differs", "data_fault", "not_checked"
# These hold placeholders for the tool itself to resolve, or merely quote earlier steps.
_LEFT_TO_THE_TOOL = ("calls", "bind", "trajectory")


@dataclass(frozen=True)
class Outcome:
    step: Step
    verdict: str
    reason: str | None = None
    differences: tuple[Difference, ...] = ()
    # The step whose doubtful file this one depends on: it differed, or predicted a mask that is not recorded.
    follows: int | None = None


class _Stop(Exception):
    def __init__(self, verdict: str, reason: str) -> None:
        super().__init__(reason)
        self.verdict = verdict


@dataclass
class Driver:
    steps: list[Step]
    space: Space
    paths: Paths
    recorded_masks: bool = False
    # The checkpoint files that are absent, by the tools that need them.
    lacking: dict[str, str] = field(default_factory=dict)
    # The steps so far, with the recorded values and this machine's paths.
    _past: list[dict[str, Any]] = field(default_factory=list)
    _doubtful: dict[str, int] = field(default_factory=dict)

    def outcomes(self) -> Iterator[Outcome]:
        for step in self.steps:
            ours = None
            try:
                ours, outcome = self._replay(step)
            except _Stop as stop:
                outcome = Outcome(step, stop.verdict, str(stop))
            known = self.paths.translated(step.obs)
            if isinstance(known, dict) and isinstance(ours, dict) and not is_stub(ours):
                known = ours | known
            self._past.append({"call": step.tool, "args": step.args, "obs": ours if known is None else known})
            yield outcome

    def _replay(self, step: Step) -> tuple[Any, Outcome]:
        tool, arguments = self._call(step)
        self._stop_if_not_to_run(step, arguments)
        try:
            ours = observe(tool, self.space, arguments)
        except CallError as error:
            ours = {"status": "stub", "error": str(error)}
        differences = [*Comparison(self.paths.same_file).of(step.obs, ours), *self._mask_differences(step, ours)]
        self.paths.learn(step.obs, ours)
        read = set(file_names_in({k: v for k, v in arguments.items() if (step.tool, k) != (LOOP, "trajectory")}))
        follows = min((self._doubtful[name] for name in read if name in self._doubtful), default=None)
        guessed = self._guesses(step)
        if follows is None:
            follows = next((x.index for x in self.steps if x.loop == step.index and self._guesses(x)), None)
        for name in set(file_names_in(ours)) - read:
            self._doubtful.pop(name, None)
            if Path(name).is_relative_to(self.space.folder) and (follows is not None or differences or guessed):
                self._doubtful[name] = step.index if follows is None else follows
        if step.obs is None:
            return ours, Outcome(step, NOT_CHECKED, "No observation is recorded.")
        return ours, Outcome(step, DIFFERS, None, (*differences,), follows) if differences else Outcome(step, SAME)

    def _call(self, step: Step) -> tuple[DoraTool, dict[str, Any]]:
        """Gold was not made over MCP, so it may hold nulls for defaults, and a file or a placeholder to loop over."""
        if not step.tool or not isinstance(step.args, dict):
            raise _Stop(DATA_FAULT, "A step is an object with a tool's name in `call` and an object in `args`.")
        try:
            tool = tool_named(step.tool)
            parameters = tool.arguments.model_fields
            optional = [name for name, parameter in parameters.items() if not parameter.is_required()]
            given = {key: self._filled(step, key, value) for key, value in decoded(step.args).items()}
            given = {key: value for key, value in given.items() if value is not None or key not in optional}
            if step.tool == "tool.reduce":
                given.pop("calls", None)
            if step.tool == "mask.compose_multiclass" and step.loop is not None:
                # Only a loop takes this, and a result's name is not compared.
                given.pop("output_name", None)
            if "trajectory" in parameters and not isinstance(given.get("trajectory"), list):
                given["trajectory"] = list(self._past)
            if step.tool != LOOP or not isinstance(items := given.get("loop_over"), str | list):
                return tool, checked(tool, given)
            # A loop's placeholders count the steps of the task.
            return tool, checked(tool, given | {"loop_over": []}) | {"loop_over": items, "trajectory": list(self._past)}
        except CallError as error:
            raise _Stop(DATA_FAULT, str(error)) from error

    def _filled(self, step: Step, key: str, value: Any) -> Any:
        if key == "out_path" and isinstance(value, str):
            return "".join(pieces(value)[-1:])
        if key not in ("calls", "bind"):
            this_round = [each["obs"] for each in self._past[step.round_start :]] if step.loop is not None else []
            value = resolved(value, self._past, this_round, step.item)
        if key not in _LEFT_TO_THE_TOOL and holds_placeholder(value):
            raise _Stop(DATA_FAULT, f"{key} refers to a value that no earlier step has: {value!r:.160}")
        return self.paths.translated(value)

    def _stop_if_not_to_run(self, step: Step, arguments: dict[str, Any]) -> None:
        if step.tool == "model.summarize":
            raise _Stop(NOT_CHECKED, "A language model's text cannot be replayed.")
        inner = [each for each in self.steps if each.loop == step.index]
        for each in (step, *inner):
            if self.recorded_masks and (mask := self._recorded_mask(each)):
                self.paths.pair(each.obs["mask_path"], mask)
                raise _Stop(NOT_CHECKED, "The recorded mask was taken in place of perception.")
            if each.tool in self.lacking:
                raise _Stop(NOT_CHECKED, f"The checkpoint {self.lacking[each.tool]} is absent.")
        named = {k: v for k, v in arguments.items() if ("path" in k and k != "out_path") or k in ("calls", "loop_over")}
        # A loop's items may quote files that it never reads, and its calls may name files to write.
        if step.tool == LOOP:
            named["loop_over"] = named["loop_over"] if isinstance(named["loop_over"], str) else None
            named["calls"] = [_read_by(call) for call in named["calls"]]
        if not is_stub(step.obs) and not all(self.paths.local(name) for name in file_names_in(named)):
            raise _Stop(NOT_CHECKED, "It reads a file that is not in the release, and that no replayed step wrote.")

    def _guesses(self, step: Step) -> bool:
        return step.tool.startswith("seg.") and not self._recorded_mask(step)

    def _recorded_mask(self, step: Step) -> str | None:
        named = step.obs.get("mask_path") if step.tool.startswith("seg.") and isinstance(step.obs, dict) else None
        return self.paths.shipped(str(named)) if is_file_name(named) else None

    def _mask_differences(self, step: Step, ours: Any) -> Iterator[Difference]:
        if not (mask := self._recorded_mask(step)) or is_stub(ours):
            return
        with suppress(InputError):
            recorded, predicted = read_image(self.space, mask), read_image(self.space, ours["mask_path"])
            if recorded.shape != predicted.shape:
                yield Difference("mask_path", f"a mask of shape {recorded.shape}", f"one of shape {predicted.shape}")
            elif unlike := int((recorded != predicted).sum()):
                yield Difference("mask_path", f"a mask of {recorded.size:,} pixels", f"{unlike:,} of them differ")
            return
        yield Difference("mask_path", f"{mask}, which cannot be read", "a mask")


def _read_by(call: dict[str, Any]) -> list[Any]:
    arguments = call.get("args") if isinstance(call.get("args"), dict) else None
    return [value for key, value in (arguments or {}).items() if "path" in key and key != "out_path"]
