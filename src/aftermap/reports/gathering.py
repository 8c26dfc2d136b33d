"""From any layers and results to a scene. Each is known by what it holds, whichever step made it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from aftermap.impact.network import Network
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Quantity, Record, Value
from aftermap.plans.evidence import Figure
from aftermap.reports.maps.symbols import with_state
from aftermap.reports.scene import Scene
from aftermap.spatial.footprint import Footprint

_EXPOSED = {"km2": "affected_area_km2", "km": "road_km_exposed"}
# By the field that marks a result: its figures, under the names that maps know them by.
_FIGURES = {
    "by_grade": {"destroyed": "buildings_destroyed", "damaged": "buildings_damaged", "graded": "buildings_graded"},
    "closed_km": {"closed_km": "road_km_closed", "bridges": "bridges_unverified"},
    "line": {name: name for name in ("km_in_water", "km_unobserved", "unverified_bridges", "reason")},
    "receded": {
        "persistent_km2": "persistent_area_km2",
        "new_km2": "new_area_km2",
        "receded_km2": "receded_area_km2",
    },
}
_RASTERS = {"dem": "dem", "optical": "imagery", "sar": "imagery"}
_BY_ROLE = ("zones", "places", "shelters", "facilities", "roads", "buildings")


@dataclass(eq=False)
class Gathered:
    # The fields of the scene. Of several for one field, the first is kept.
    parts: dict[str, Any] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    # Each table, with the name of the figure that its measure holds, if that is known.
    tables: list[tuple[Table, str | None]] = field(default_factory=list)
    # What no theme has a symbol for.
    others: dict[str, Raster | Features | Footprint] = field(default_factory=dict)
    # The parts that were asked for, rather than given as surroundings.
    shown: tuple[str, ...] = ()
    # A table was given by itself, and not as one field of a result.
    has_own_table: bool = False

    @property
    def scene(self) -> Scene:
        return Scene(**self.parts)


def gather(shown: Iterable[Value], around: Iterable[Value] = ()) -> Gathered:
    """`around` only fills what `shown` leaves empty, and is never graded or listed."""
    found = Gathered()
    for value in (shown := list(shown)):
        _add(found, value)
    for value in shown:
        if isinstance(value, Network) and value.hazard is not None:
            found.parts.setdefault("footprint", value.hazard)
    footprint = found.parts.get("footprint")
    for name in ("buildings", "facilities"):
        # Without a state they would be drawn as not exposed.
        if (layer := found.parts.get(name)) is not None and "state" not in layer.rows:
            if footprint is not None:
                found.parts[name] = with_state(layer, footprint)
            elif name == "buildings":
                del found.parts[name]
                found.others |= {} if "damage" in found.parts else {name: layer}
    found.shown = tuple(found.parts)
    for value in around:
        if isinstance(value, Raster) and value.role in _RASTERS:
            found.parts.setdefault(_RASTERS[value.role], value)
        elif isinstance(value, Features) and value.role in ("zones", "places", "roads", "shelters"):
            found.parts.setdefault(value.role, value)
    return found


def _add(found: Gathered, value: Value) -> None:
    if isinstance(value, Record):
        _add_record(found, value)
    elif isinstance(value, Network):
        found.parts.setdefault("closed_roads", value.closed_roads())
        found.parts.setdefault("unverified_bridges", value.unverified_bridges())
    elif isinstance(value, Raster | Features | Footprint):
        place = _place_of(value)
        if place is None or found.parts.setdefault(place, value) is not value:
            name = value.hazard if isinstance(value, Footprint) else value.role or value.name or "result"
            found.others[name + f" {len(found.others) + 1}" * (name in found.others)] = value
        elif place == "buildings" and isinstance(value, Features) and "state" not in value.rows and _graded(value):
            found.parts.setdefault("damage", value)
    elif isinstance(value, Table):
        found.tables.insert(0, (value, None))
        found.has_own_table = True


def _add_record(found: Gathered, record: Record) -> None:
    fields, headline = record.fields, None
    names = {own: name for mark, each in _FIGURES.items() if mark in fields for own, name in each.items()}
    for own in ("exposed", "cut_off"):
        if isinstance(figure := fields.get(own), Quantity):
            unit = str(figure.unit)
            names[own] = headline = _EXPOSED.get(unit, f"{unit}_{own}") if own == "exposed" else f"{unit}_{own}"
    for own, name in names.items():
        if isinstance(figure := fields.get(own), Quantity) and figure.value is not None:
            found.figures.setdefault(name, Figure(value=figure.value, unit=figure.unit, evidence=""))
    if "receded" in fields:
        found.parts.setdefault("change", {name: fields[name] for name in ("new", "persistent", "receded")})
    for name, each in fields.items():
        if name in ("by_zone", "by_date") and isinstance(each, Table):
            found.tables.append((each, "buildings_severe" if "by_grade" in fields else headline))
        elif name == "rows" and isinstance(each, Table) and not isinstance(each, Features):
            found.tables += [(each, None)] * (headline is None)
        elif name in ("closed_roads", "unverified_bridges") and isinstance(each, Features):
            found.parts.setdefault(name, each)
        elif isinstance(each, Features | Raster) or (isinstance(each, Footprint) and "receded" not in fields):
            _add(found, each)


def _place_of(value: Raster | Features | Footprint) -> str | None:
    if isinstance(value, Footprint):
        return "footprint"
    if isinstance(value, Raster):
        return _RASTERS.get(value.role or "")
    if "access" in value.rows and "minutes_before" in value.rows:
        return "access"
    if "is_severe" in value.rows and _graded(value):
        return "damage"
    if value.name in ("route", "closed_roads", "unverified_bridges") and not value.sources:
        return value.name
    return value.role if value.role in _BY_ROLE else None


def _graded(layer: Features) -> bool:
    grades = layer.rows.get("grade")
    return grades is not None and isinstance(grades.dtype, pd.CategoricalDtype) and bool(grades.notna().any())
