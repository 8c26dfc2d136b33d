"""Numbers as people read them. Nothing rounded here is ever computed with."""

import math
from typing import Any, TypeGuard

from aftermap.core.text import listing

_SINGULAR = {"people": "person", "facilities": "facility", "patches": "patch"} | {
    f"{word}s": word for word in ("building", "bridge", "place", "shelter", "feature", "zone", "toilet", "tap")
}


def is_number(value: Any) -> TypeGuard[int | float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def singular(unit: str) -> str:
    return _SINGULAR.get(unit, unit)


def show_number(value: float, unit: str | None = None) -> str:
    """Whole people, and otherwise three significant digits or the whole number."""
    if unit == "people" and value % 1:
        return "under 1" if 0 < value < 0.5 else f"{value:,.0f}"
    if unit == "year":
        return f"{value:.0f}"
    if abs(value) >= 1e12 or 0 < abs(value) < 1e-4:
        return f"{value:.3g}"
    decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value % 1 else 0
    return f"{value:,.{decimals}f}"


def show(value: Any, unit: str | None = None) -> str:
    if value is None:
        return "unknown"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return listing((show(item, unit) for item in value), limit=30)
    if isinstance(value, int | float):
        number = show_number(value, unit)
        word = singular(unit) if unit and number in ("1", "under 1") else unit
        return f"{number} {word}" if word and word != "year" else number
    return str(value)
