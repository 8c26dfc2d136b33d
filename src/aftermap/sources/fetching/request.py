"""What is asked for, and the files that answer it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from aftermap.core.arrays import Geometry
from aftermap.sources.fetching.services import Terms

# West, south, east, north.
Box: TypeAlias = tuple[float, float, float, float]
# The shortest degree of latitude, so that a margin is never less than was asked.
_KM_PER_DEGREE = 110.57


class Period(NamedTuple):
    """Whole days in UTC, both included."""

    first: date
    last: date

    def __str__(self) -> str:
        return f"{self.first} to {self.last}"


@dataclass(frozen=True, kw_only=True)
class Request:
    area: Geometry
    before: Period
    after: Period
    # Around the area, for roads and facilities.
    margin_km: float
    max_cloud: float
    admin_level: int | None
    # Where unfinished downloads wait. It need not exist while they are planned.
    scratch: Path

    def box(self, margin_km: float = 0) -> Box:
        west, south, east, north = self.area.bounds
        up = margin_km / _KM_PER_DEGREE
        along = up / math.cos(math.radians(min(max(abs(south), abs(north)) + up, 89)))
        return max(west - along, -180), max(south - up, -90), min(east + along, 180), min(north + up, 90)

    def share(self, shape: Geometry) -> float:
        """How much of the area `shape` covers. In degrees, as it only ranks and warns."""
        return self.area.intersection(shape).area / self.area.area


class Written(NamedTuple):
    # False where the source turned out to hold nothing, and no file was made.
    exists: bool
    warnings: tuple[str, ...] = ()
    details: Mapping[str, Any] = {}


@dataclass(frozen=True, kw_only=True)
class Part:
    """One file of the event."""

    file: str
    title: str
    # Its keys in event.toml, but for the path and the credit.
    stated: Mapping[str, Any]
    terms: Terms
    # Where it comes from, for the record. A file with the same origin is not fetched again.
    origin: Mapping[str, Any]
    # Bytes still to download, or None if that is not known. May ask the service.
    measure: Callable[[], int | None]
    write: Callable[[Path], Written]
    estimated: bool = False
    # The file without which this one would mislead: a lone earlier scene would be read as the disaster.
    needs: str | None = None


@dataclass
class Found:
    parts: list[Part] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
