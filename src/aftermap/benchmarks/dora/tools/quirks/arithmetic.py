"""Arithmetic that gives a plausible number where there is none."""

from collections.abc import Callable
from typing import Any


def quotient(dividend: float, divisor: float) -> float:
    """Division by zero gives 0, which gold answers hold as "no change" or "no trips"."""
    return dividend / divisor if divisor else 0.0


def extreme_for(mode: str) -> Callable[..., Any]:
    """Every mode but `min`, even `sum`, gives the maximum."""
    return min if mode == "min" else max


def allocated(needs: list[float], caps: list[float], supply: float, floor: float) -> list[float]:
    """One pass: need is no limit, and what a cap holds back is not passed on."""
    bases = []
    for _ in needs:
        bases.append(min(floor, supply))
        supply -= bases[-1]
    weights = [max(need - floor, 0.0) for need in needs]
    total = sum(weights)
    if not (supply > 0 and total > 0):
        return bases
    return [
        base + max(0.0, min(supply * weight / total, cap - base))
        for base, weight, cap in zip(bases, weights, caps, strict=True)
    ]
