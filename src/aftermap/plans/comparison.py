"""Where two JSON documents differ, allowing for the last digits that differ between machines."""

import math
from collections.abc import Collection, Iterator
from typing import Any

from aftermap.core.display import is_number

_RELATIVE, _ABSOLUTE = 1e-7, 1e-9
# Evidence may hold people summed from single-precision fractions of cells, and differences of such sums.
_ABSOLUTE_PEOPLE = 0.01


def differences(recorded: Any, recomputed: Any, place: str = "", people: Collection[str] = ()) -> Iterator[str]:
    """Fields that only `recomputed` has are no difference: later releases may record more. `people`
    are the keys under which people are counted."""
    if isinstance(recorded, dict) and isinstance(recomputed, dict):
        units = {"value": recorded["unit"]} if "unit" in recorded else recorded.get("units")
        if isinstance(units, dict):
            people = [key for key, unit in units.items() if unit == "people"]
        for key, value in recorded.items():
            inner = f"{place}.{key}" if place else key
            if key not in recomputed:
                yield f"{inner} is no longer there"
            elif not (key in people and _same(value, recomputed[key], _ABSOLUTE_PEOPLE)):
                yield from differences(value, recomputed[key], inner, people)
    elif isinstance(recorded, list) and isinstance(recomputed, list):
        if len(recorded) != len(recomputed):
            yield f"{place} had {len(recorded)} entries, and now has {len(recomputed)}"
            return
        for number, (old, new) in enumerate(zip(recorded, recomputed, strict=True)):
            label = old.get("name") if isinstance(old, dict) else None
            yield from differences(old, new, f"{place}[{label or number}]", people)
    elif not _same(recorded, recomputed):
        yield f"{place} was recorded as {recorded!r}, and is recomputed as {recomputed!r}"


def _same(a: Any, b: Any, absolute: float = _ABSOLUTE) -> bool:
    if is_number(a) and is_number(b):
        return math.isclose(a, b, rel_tol=_RELATIVE, abs_tol=absolute)
    return type(a) is type(b) and a == b
