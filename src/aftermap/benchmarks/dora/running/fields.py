"""An answer of ours as a task's fields. What does not fit a field is null, never a guess."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from aftermap.agents.answer import Reply
from aftermap.agents.answer_schema import nested
from aftermap.benchmarks.dora.geojson.tables import layer_of
from aftermap.benchmarks.dora.geojson.writing import geojson_bytes
from aftermap.benchmarks.dora.running.briefing import FRACTION_ENDINGS, PERCENT_ENDINGS
from aftermap.benchmarks.runner.folder import file_name
from aftermap.core.files import atomic_path
from aftermap.core.units import Unit, UnitError, conversion
from aftermap.layers.event import Event
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Quantity, Value

_UNITS = {
    word: unit
    for unit, words in {
        "m": "m meters metres",
        "km": "km kilometers kilometres",
        "m2": "m2 sqm",
        "km2": "km2 sqkm",
        "ha": "ha hectares",
        "m3": "m3",
        "s": "seconds",
        "min": "minutes",
        "h": "hours",
        "day": "days",
        "t": "tonnes",
        "L": "liters litres",
        "%": " ".join(ending[1:] for ending in PERCENT_ENDINGS),
        "1": " ".join(ending[1:] for ending in FRACTION_ENDINGS),
    }.items()
    for word in words.split()
}
# The unit in `people_within_500_m` is not the field's.
_CONDITION = re.compile(
    r"(within|beyond|over|under|above|below|than|top)(_\d+)+_(m|km|minutes|hours|days|pct|percent)(?=_|$)"
)
_LISTS = ("set_f1", "ranking_kendall")
_NUMBERS = ("scalar_count", "scalar_continuous", "scalar_numeric", "ratio_pct")
# Of a point, which is (latitude, longitude) or (row, column).
_AXES = {"latitude": 0, "lat": 0, "row": 0, "longitude": 1, "lon": 1, "lng": 1, "col": 1}


@dataclass(frozen=True)
class Shaper:
    # Name to type.
    fields: Mapping[str, str]
    event: Event
    # Where the files of an answer go.
    folder: Path

    def answer(self, reply: Reply) -> dict[str, Any]:
        values = dict(reply.run.answer) if reply.run and reply.status == "answered" else {}
        if reply.run and reply.run.evidence.agent is None:
            values = self._renamed(values.get(reply.headline or ""))
        given = nested(values)
        return {name: self.shape(name, values.get(name, given.get(name))) for name in self.fields}

    def shape(self, name: str, value: Any) -> Any:
        """`value` is a result, or an object of them."""
        with suppress(UnitError):
            return self._shaped(name, self.fields[name], value)
        return None

    def _renamed(self, headline: Value | None) -> dict[str, Value]:
        """The built-in planner answers one thing, under no name. It goes to the one field that it can be."""
        fitting = [name for name, kind in self.fields.items() if headline and _could_be(name, kind, headline)]
        return {fitting[0]: headline} if headline and len(fitting) == 1 else {}

    def _shaped(self, name: str, kind: str, value: Any) -> Any:
        unit = unit_named(name)
        if isinstance(value, dict):
            parts = {key: self._shaped(key if unit_named(key) else name, "", each) for key, each in value.items()}
            is_list = kind != "scalar_dict" and all(key.isdecimal() for key in parts)
            return [parts[key] for key in sorted(parts, key=int)] if is_list else parts
        if isinstance(value, Features) and kind == "polygon_iou":
            return self._polygon_file(name, value)
        if isinstance(value, Features) and kind.startswith("point_"):
            point, axis = self._point(value, kind), _AXES.get(name.lower().rpartition("_")[2])
            return point if point is None or axis is None else point[axis]
        if isinstance(value, Table):
            return _from_table(value, kind, unit)
        if not isinstance(value, Quantity):
            return None
        shaped = _converted(value.value, value.unit, unit)
        # People are counted in parts of cells.
        if kind == "scalar_count" and value.unit == "people" and isinstance(shaped, float):
            return round(shaped)
        return [shaped] if kind in _LISTS and isinstance(shaped, str) else shaped

    def _polygon_file(self, name: str, features: Features) -> str:
        """The evaluator reads a file without `crs` as pixels, so one in degrees must carry it."""
        path = self.folder / f"{file_name(name)}.geojson"
        with atomic_path(path) as partial:
            partial.write_bytes(
                geojson_bytes(layer_of({}, features.geometries, None if features.frame.pixels else 4326))
            )
        return str(path)

    def _point(self, features: Features, kind: str) -> list[Any] | None:
        """Of the first feature: tools give the largest or the best first."""
        if not len(features) or features.geometries[0] is None or shapely.is_empty(features.geometries[0]):
            return None
        x, y = shapely.get_coordinates(shapely.centroid(features.geometries[0]))[0].tolist()
        if kind == "point_haversine":
            return None if features.frame.pixels else [y, x]
        if not features.frame.pixels:
            images = [each for each in self.event.layers if isinstance(each, Raster) and each.grid.crs]
            images.sort(key=lambda image: (image.role not in ("optical", "sar"), image.date != "after"))
            if not images:
                return None
            x, y = (float(each[0]) for each in images[0].grid.to_cells(np.array([x]), np.array([y])))
        return [int(y // 1), int(x // 1)] if np.isfinite([x, y]).all() else None


def unit_named(name: str) -> str | None:
    """The unit that a field's name states: `area_km2`, `area_km2_by_phase` or `people_per_ha`. "1" is a fraction."""
    words = re.sub(r"(?<![a-z])(?:sq|square)_(k?)(?:ilo)?m[a-z]*", r"\1m2", _CONDITION.sub("", name.lower())).split("_")
    if "per" in words[:-1] and (below := _UNITS.get(words[words.index("per") + 1])):
        return f"{unit_named('_'.join(words[: words.index('per')])) or 'count'}/{below}"
    return next((_UNITS[word] for word in reversed(words) if word in _UNITS), None)


def _converted(value: Any, unit: str | None, wanted: str | None) -> Any:
    """Raises UnitError. A value without a unit, such as a dialect's, stays as it is."""
    if isinstance(value, list):
        return [_converted(each, unit, wanted) for each in value]
    if not (unit and wanted) or isinstance(value, bool) or not isinstance(value, int | float):
        return value
    return value * conversion(unit, wanted.replace("count", unit.partition("/")[0]))


def _from_table(table: Table, kind: str, unit: str | None) -> Any:
    columns = table.columns()
    label = "name" if "name" in columns else next((x for x, each in columns.items() if each.type == "text"), None)
    numbers = [name for name, each in columns.items() if each.type == "number"]
    measure = table.measure or (numbers[0] if len(numbers) == 1 else None)
    rows = table.records()
    if kind in _LISTS and label:
        return [row[label] for row in rows if row[label] is not None]
    if kind == "scalar_dict" and label and measure:
        named = {str(row[label]): _converted(row[measure], table.units.get(measure), unit) for row in rows}
        return named if len(named) == len(rows) else None
    return None


def _could_be(name: str, kind: str, value: Value) -> bool:
    if isinstance(value, Table):
        return kind == "scalar_dict"
    if not isinstance(value, Quantity) or isinstance(value.value, list):
        return kind in _LISTS
    if isinstance(value.value, bool | str):
        return kind == "exact_match"
    measured = Unit.parse(value.unit).dimensions
    if wanted := unit_named(name) or ("%" if kind == "ratio_pct" else None):
        return kind in _NUMBERS and Unit.parse(wanted).dimensions == measured
    return kind in _NUMBERS and (kind == "scalar_count") == bool(set(measured) - {"m", "s", "kg"})
