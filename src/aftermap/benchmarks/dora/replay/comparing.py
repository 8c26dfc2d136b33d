"""Where an observation differs from the recorded one."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

# Free text, timings, and the echo of a failed call.
_NOT_COMPARED = ("note", "error", "vector_error", "_meta")
_FLOAT32_TOOLS = ("ras.stats", "ras.diff", "ras.slope", "ras.hillshade", "vec.raster_stats")
_SHOWN_CHARACTERS = 160


@dataclass(frozen=True)
class Difference:
    # The way into the observation, such as `[2].last_obs.area_m2`.
    at: str
    recorded: str
    replayed: str


@dataclass(frozen=True)
class Comparison:
    # Whether two unequal strings name the same file on two machines.
    same_file: Callable[[str, str], bool]
    tolerance: float = 1e-6

    def of(self, recorded: Any, ours: Any, at: str = "") -> Iterator[Difference]:
        if isinstance(recorded, dict) and isinstance(ours, dict):
            yield from self._of_objects(recorded, ours, at)
        elif isinstance(recorded, list) and isinstance(ours, list):
            if len(recorded) != len(ours):
                yield Difference(at, f"a list of {len(recorded)}", f"a list of {len(ours)}")
                return
            for index, pair in enumerate(zip(recorded, ours, strict=True)):
                yield from self.of(*pair, f"{at}[{index}]")
        elif not self._equal(recorded, ours):
            yield Difference(at, _shown(recorded), _shown(ours))

    def _of_objects(self, recorded: dict[str, Any], ours: dict[str, Any], at: str) -> Iterator[Difference]:
        keys, comparison = [*dict.fromkeys([*recorded, *ours])], self
        if not at or "last_obs" in ours or at.endswith("last_obs"):
            if is_stub(recorded) or is_stub(ours):
                if (is_stub(recorded), "error" in recorded) != (is_stub(ours), "error" in ours):
                    yield Difference(at, _outcome(recorded), _outcome(ours))
                return
            # A result may hold more than was recorded: the published tools gained keys between revisions.
            keys = [key for key in recorded if key not in _NOT_COMPARED]
            if ours.get("tool") in _FLOAT32_TOOLS:
                comparison = Comparison(self.same_file, 1e-4)
        for key in keys:
            way = f"{at}.{key}" if at else key
            if key in recorded and key in ours:
                yield from comparison.of(recorded[key], ours[key], way)
            else:
                yield Difference(way, *(_shown(side[key]) if key in side else "absent" for side in (recorded, ours)))

    def _equal(self, recorded: Any, ours: Any) -> bool:
        if isinstance(recorded, str) and isinstance(ours, str):
            return recorded == ours or self.same_file(recorded, ours)
        kinds = {type(recorded), type(ours)}
        if float in kinds and kinds <= {int, float}:
            both_nan = math.isnan(recorded) and math.isnan(ours)
            return both_nan or math.isclose(recorded, ours, rel_tol=self.tolerance, abs_tol=1e-12)
        return len(kinds) == 1 and recorded == ours


def is_stub(observation: Any) -> bool:
    return isinstance(observation, dict) and observation.get("status") == "stub"


def _outcome(observation: dict[str, Any]) -> str:
    if not is_stub(observation):
        return "a result"
    return f"an error: {observation['error']}" if "error" in observation else f"a stub: {observation.get('note')}"


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."
