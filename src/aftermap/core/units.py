"""Units as products of powers, such as `L/people/day`. A word that is not listed here is a dimension of its own."""

import re
from collections import Counter
from dataclasses import dataclass
from math import prod

from aftermap.core.errors import InputError

# Symbol to its size in base units, the base, and the base's power.
_SIZES: dict[str, tuple[float, str, int]] = {
    "mm": (1e-3, "m", 1),
    "cm": (1e-2, "m", 1),
    "m": (1, "m", 1),
    "km": (1e3, "m", 1),
    "ft": (0.3048, "m", 1),
    "in": (0.0254, "m", 1),
    "yd": (0.9144, "m", 1),
    "mi": (1609.344, "m", 1),
    "ha": (1e4, "m", 2),
    "acre": (4046.8564224, "m", 2),
    "L": (1e-3, "m", 3),
    "s": (1, "s", 1),
    "min": (60, "s", 1),
    "h": (3600, "s", 1),
    "day": (86400, "s", 1),
    "week": (604800, "s", 1),
    "kg": (1, "kg", 1),
    "t": (1e3, "kg", 1),
    "%": (0.01, "", 0),
}
_SPELLINGS = {
    spelling: symbol
    for symbol, spellings in {
        "m": "metre metres meter meters",
        "km": "kilometre kilometres kilometer kilometers",
        "ft": "foot feet",
        "mi": "mile miles",
        "ha": "hectare hectares",
        "acre": "acres",
        "L": "l litre litres liter liters",
        "min": "minute minutes",
        "h": "hour hours",
        "day": "days",
        "week": "weeks",
        "t": "tonne tonnes",
        "%": "percent",
        "people": "person persons",
    }.items()
    for spelling in spellings.split()
}


class UnitError(InputError):
    """Two units measure different things."""


@dataclass(frozen=True)
class Unit:
    powers: tuple[tuple[str, int], ...] = ()

    @classmethod
    def parse(cls, text: str | None) -> "Unit":
        powers: Counter[str] = Counter()
        for sign, term in re.findall(r"([*/]?)([^*/]+)", (text or "").replace("²", "2").replace("³", "3")):
            word, power = term.strip(), 1
            if (raised := re.fullmatch(r"(.+?)\^?([2-9])", word)) and _SPELLINGS.get(raised[1], raised[1]) in _SIZES:
                word, power = raised[1], int(raised[2])
            if word not in ("", "1"):
                powers[_SPELLINGS.get(word, word)] += -power if sign == "/" else power
        return cls._of(powers)

    @classmethod
    def _of(cls, powers: Counter[str]) -> "Unit":
        return cls(tuple((symbol, power) for symbol, power in powers.items() if power))

    def __str__(self) -> str:
        def written(sign: int) -> list[str]:
            return [f"{s}{abs(p) if abs(p) > 1 else ''}" for s, p in self.powers if p * sign > 0]

        return "/".join(["*".join(written(1)) or "1", *written(-1)]) if self.powers else ""

    def times(self, other: "Unit", power: int = 1) -> "Unit":
        powers = Counter(dict(self.powers))
        powers.update({symbol: own * power for symbol, own in other.powers})
        return self._of(powers)

    @property
    def size(self) -> float:
        return prod(_SIZES.get(symbol, (1,))[0] ** power for symbol, power in self.powers)

    @property
    def dimensions(self) -> dict[str, int]:
        total: Counter[str] = Counter()
        for symbol, power in self.powers:
            _, base, base_power = _SIZES.get(symbol, (1, symbol, 1))
            total[base] += base_power * power
        return {base: power for base, power in total.items() if power}

    def simplified(self) -> "Unit":
        """With one symbol for each dimension, so that `km2/ha` is a plain number and `week/day` cancels."""
        powers: Counter[str] = Counter()
        for base, power in self.dimensions.items():
            own = [(symbol, p) for symbol, p in self.powers if _SIZES.get(symbol, (1, symbol))[1] == base]
            powers.update(dict(own) if len(own) == 1 else {base: power})
        return self._of(powers)

    def factor_to(self, other: "Unit") -> float:
        if self.dimensions != other.dimensions:
            raise UnitError(f"{self._named} cannot be expressed in {other._named}: they measure different things.")
        return self.size / other.size

    @property
    def _named(self) -> str:
        return str(self) or "a plain number"


def conversion(source: str | None, target: str | None) -> float:
    """The factor that takes a value from one unit to the other."""
    return Unit.parse(source).factor_to(Unit.parse(target))


def split_amount(text: str) -> tuple[float, str | None] | None:
    """'800 m' as its number and unit; None if the text is not an amount."""
    match = re.fullmatch(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\d\s.,].*?)?\s*", text)
    return (float(match[1]), match[2]) if match else None
