"""When two values count as the same. The published rules lean on Python's `str`, `float` and `==`, and so do these."""

import math
import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from aftermap.core.errors import InputError

VERSIONS = ("1.1", "1.0")
_LARGEST_FRACTION = 1.5
_PHASES = ((r"phase[\s_]*t(\d+)", "t"), (r"phase[\s_]*(\d+)", "p"))
_VALUE_ALIASES = (*_PHASES, (r"t[\s_]+(\d+)", "t"), (r"p[\s_]+(\d+)", "p"))
_KEY_ALIASES = (*_PHASES, (r"t[\s_]*(\d+)", "t"), (r"p[\s_]*(\d+)", "p"), (r"rank[\s_]*(\d+)", ""))
_TRUTHS = {"true": "true", "yes": "true", "false": "false", "no": "false"}


@dataclass(frozen=True)
class Rules:
    version: str = VERSIONS[0]
    # The relative and the absolute tolerance.
    tau_r: float = 0.2
    tau_a: float = 1.0
    # Without the published leniencies.
    strict: bool = False

    def __post_init__(self) -> None:
        if self.version not in VERSIONS:
            raise InputError(f"--version {self.version}: choose {' or '.join(VERSIONS)}.")
        for flag, value in (("--tau-r", self.tau_r), ("--tau-a", self.tau_a)):
            if not 0 <= value < math.inf:
                raise InputError(f"{flag} {value}: a tolerance is a finite number, 0 or more.")

    def close(self, predicted: Any, gold: Any, *, absolute: bool = True) -> bool:
        if predicted == gold:
            return True
        p, g = number(predicted), number(gold)
        if p is None or g is None:
            return False
        allowed = (self.tau_a if absolute and not self.strict else 0.0) + self.tau_r * abs(g)
        return (math.isnan(p) and math.isnan(g)) or abs(p - g) <= allowed

    def close_in_either_scale(self, predicted: float, gold: float, *, absolute: bool) -> bool:
        """A fraction may stand for a percentage, and the reverse."""
        candidates = [predicted]
        if is_small(predicted) != is_small(gold) and not self.strict:
            rescaled = predicted / 100 if is_small(gold) else predicted * 100
            candidates = [rescaled] if self.version == "1.0" else [predicted, rescaled]
        return any(self.close(each, gold, absolute=absolute) for each in candidates)


def is_small(value: float) -> bool:
    return abs(value) <= _LARGEST_FRACTION


def number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def normalised(value: Any) -> str:
    return " ".join(re.sub(r"[^\w\s]", " ", unicodedata.normalize("NFKC", str(value)).lower()).split())


def canonical(value: Any) -> str:
    """The form in which an exact match is judged."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    text = normalised(value)
    if alias := _TRUTHS.get(text) or _alias(text, _VALUE_ALIASES):
        return alias
    amount = number(text)
    return str(int(amount)) if amount is not None and amount.is_integer() else text


def canonical_key(key: str) -> str:
    text = key.lower().strip()
    if alias := _alias(text, _KEY_ALIASES):
        return alias
    text = re.sub(r"[\s_-]+", "_", text).strip("_")
    return text.removesuffix("s") if len(text.rpartition("_")[2]) > 3 and not text.endswith("ss") else text


def _alias(text: str, aliases: tuple[tuple[str, str], ...]) -> str | None:
    return next((prefix + found[1] for pattern, prefix in aliases if (found := re.fullmatch(pattern, text))), None)
