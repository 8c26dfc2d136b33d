"""The files of a routing sample."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from pydantic_core import from_json

from aftermap.benchmarks.geodisaster.calls import Call
from aftermap.benchmarks.geodisaster.handles import Refusal
from aftermap.layers.reading.formats import read_bytes

SCORES, CANDIDATES, ROADS = "route_scores.json", "candidate_routes.geojson", "roads_with_flood_risk.geojson"
GROUPS = ("fastest", "safest", "balanced")
ROUTE_IDS = tuple(f"{group[0].upper()}{rank}" for group in GROUPS for rank in (1, 2, 3))

Vertices = list[list[float]]


@dataclass(frozen=True, slots=True)
class Line:
    vertices: Vertices
    properties: Mapping[str, Any]

    def number(self, key: str) -> float:
        """As published, what cannot be read counts as 0."""
        try:
            value = float(self.properties.get(key) or 0)
        except (TypeError, ValueError):
            return 0.0
        return value if math.isfinite(value) else 0.0

    @property
    def length_m(self) -> float:
        return self.number("length" if self.properties.get("length_m") is None else "length_m")

    @property
    def blocked(self) -> bool:
        return str(self.properties.get("blocked")).strip().lower() in ("1", "true", "yes", "y")


def path_of(call: Call, name: str) -> str:
    for entry in call.work.declared:
        if PurePosixPath(entry.path).name == name:
            return entry.path
    raise Refusal(f"{name} is not declared in this lineage.", "missing_dependency")


@contextmanager
def document(call: Call, name: str) -> Iterator[Any]:
    """A declared JSON file. A block that finds it misshapen is refused with the file's name."""
    declared = path_of(call, name)
    content = read_bytes(call.files.open(declared)).removeprefix(b"\xef\xbb\xbf")
    try:
        yield from_json(content)
    except Refusal:
        raise
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise Refusal(f"{declared}: not in the expected form ({type(error).__name__}: {error}).") from error


def lines_of(call: Call, name: str) -> list[Line]:
    """A feature that is not a LineString has no vertices."""
    with document(call, name) as collection:
        return [Line(_vertices(each["geometry"]), each.get("properties") or {}) for each in collection["features"]]


def _vertices(geometry: Any) -> Vertices:
    if not geometry or geometry["type"] != "LineString":
        return []
    return [[float(vertex[0]), float(vertex[1])] for vertex in geometry["coordinates"]]
