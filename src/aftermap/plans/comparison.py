"""Where two JSON documents differ, allowing for the last digits that differ between machines."""

import math
from collections.abc import Iterator
from typing import Any

_RELATIVE, _ABSOLUTE = 1e-7, 1e-9


def differences(recorded: Any, recomputed: Any, place: str = "") -> Iterator[str]:
    """Fields that only `recomputed` has are no difference: later releases may record more."""
    if isinstance(recorded, dict) and isinstance(recomputed, dict):
        for key, value in recorded.items():
            inner = f"{place}.{key}" if place else key
            yield from (
                differences(value, recomputed[key], inner) if key in recomputed else [f"{inner} is no longer there"]
            )
    elif isinstance(recorded, list) and isinstance(recomputed, list):
        if len(recorded) != len(recomputed):
            yield f"{place} had {len(recorded)} entries, and now has {len(recomputed)}"
            return
        for number, (old, new) in enumerate(zip(recorded, recomputed, strict=True)):
            label = old.get("name") if isinstance(old, dict) else None
            yield from differences(old, new, f"{place}[{label or number}]")
    elif not _same(recorded, recomputed):
        yield f"{place} was recorded as {recorded!r}, and is recomputed as {recomputed!r}"


def _same(a: Any, b: Any) -> bool:
    if all(isinstance(each, int | float) and not isinstance(each, bool) for each in (a, b)):
        return math.isclose(a, b, rel_tol=_RELATIVE, abs_tol=_ABSOLUTE)
    return type(a) is type(b) and a == b
