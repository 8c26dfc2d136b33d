"""Overture Maps' nested columns as OpenStreetMap's plain tags, with road segments cut where they join or change."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Floats, Geometries
from aftermap.layers.reading.notes import Notes

_Row: TypeAlias = dict[str, Any]
_BUILDING_COLUMNS = {"has_parts", "num_floors", "roof_shape", "is_underground"}
_RULES = ("road_flags", "rail_flags", "level_rules", "speed_limits", "access_restrictions")
_KEPT = ("id", "subtype", "class", "height", "num_floors", "population")
_METRES_PER_DEGREE = 111_320
# Fractions are rounded, so a position this near to a vertex means that vertex.
_SAME_PLACE_M = 0.5
_LINE = 1


def is_overture(columns: Collection[str]) -> bool:
    return "connectors" in columns or (
        {"id", "sources"} <= set(columns) and bool({"names", *_BUILDING_COLUMNS} & set(columns))
    )


def flattened(table: Any, geometries: Geometries, notes: Notes) -> tuple[dict[str, pd.Series], Geometries]:
    columns = set(table.column_names)
    rows = table.select([x for x in table.column_names if x in (*_KEPT, *_RULES, "names", "connectors", "categories")])
    records = rows.to_pylist()
    plain = [{"overture_id": row.get("id"), **{x: row[x] for x in _KEPT[1:] if x in row}} for row in records]
    for row, tags in zip(records, plain, strict=True):
        tags["name"] = row["names"].get("primary") if isinstance(row.get("names"), dict) else None
        if isinstance(row.get("categories"), dict):
            tags["category"] = row["categories"].get("primary")
        if columns & _BUILDING_COLUMNS:
            tags["building"] = row.get("class") or "yes"
    if "connectors" in columns:
        plain, geometries = _stretches(records, plain, geometries)
        notes.assume(
            f"its {len(records):,} Overture segments are cut into {len(plain):,} lines, at connectors and where "
            "bridges, tunnels and rules begin or end. Turn and access restrictions other than one-way are not read."
        )
    return {str(name): values for name, values in pd.DataFrame(plain).items()}, geometries


def _stretches(records: list[_Row], plain: list[_Row], geometries: Geometries) -> tuple[list[_Row], Geometries]:
    is_line = (shapely.get_type_id(geometries) == _LINE) & (shapely.length(geometries) > 0)
    lines = {int(at): _measured(shapely.get_coordinates(geometries[at])) for at in np.flatnonzero(is_line)}
    # All segments get one position for a connector, by preference that of an end, so that they meet exactly.
    joints: dict[str, Floats] = {}
    for at, line in lines.items():
        for connector in records[at].get("connectors") or ():
            if connector["connector_id"] not in joints or connector["at"] in (0, 1):
                joints[connector["connector_id"]] = _point(*line, _along(line[1], connector["at"]))
    rows, shapes = [], []
    for at, (row, tags) in enumerate(zip(records, plain, strict=True)):
        for middle, shape in _pieces(row, *lines[at], joints) if at in lines else [(0.5, geometries[at])]:
            rows.append(tags | _road_tags(row, middle))
            shapes.append(shape)
    return rows, np.array([*shapes, None], dtype=object)[:-1]


def _measured(points: Floats) -> tuple[Floats, Floats]:
    """The vertices, and the metres to each along the ellipsoid, on which the fractions are defined."""
    east, north = np.diff(points, axis=0).T
    latitudes = np.radians(points[:-1, 1] + north / 2)
    flattening = 1 - 0.00669438 * np.sin(latitudes) ** 2
    across = ((east + 180) % 360 - 180) * np.cos(latitudes) / flattening**0.5
    return points, np.r_[0, np.cumsum(np.hypot(across, north * 0.99330562 / flattening**1.5))] * _METRES_PER_DEGREE


def _along(metres: Floats, fraction: float) -> float:
    wanted = min(max(fraction, 0), 1) * metres[-1]
    nearest = metres[np.abs(metres - wanted).argmin()]
    return float(nearest if abs(nearest - wanted) < _SAME_PLACE_M else wanted)


def _point(points: Floats, metres: Floats, along: float) -> Floats:
    return np.array([np.interp(along, metres, axis) for axis in points.T])


def _pieces(row: _Row, points: Floats, metres: Floats, joints: dict[str, Floats]) -> Iterator[tuple[float, Any]]:
    """Each with the fraction of the segment at its middle."""
    cuts = {0.0: points[0], float(metres[-1]): points[-1]}
    cuts |= {_along(metres, each["at"]): joints[each["connector_id"]] for each in row.get("connectors") or ()}
    for fraction in (end for name in _RULES for rule in row.get(name) or () for end in rule.get("between") or ()):
        along = _along(metres, fraction)
        if min(abs(along - cut) for cut in cuts) >= _SAME_PLACE_M:
            cuts[along] = _point(points, metres, along)
    for start, end in pairwise(sorted(cuts)):
        between = points[(metres > start) & (metres < end)]
        yield (start + end) / 2 / metres[-1], shapely.LineString([cuts[start], *between, cuts[end]])


def _road_tags(row: _Row, fraction: float) -> _Row:
    def rules(name: str) -> list[_Row]:
        spans = ((rule, rule.get("between") or (0, 1)) for rule in row.get(name) or ())
        return [rule for rule, (start, end) in spans if start <= fraction <= end]

    def conditions(rule: _Row) -> _Row:
        return {name: value for name, value in (rule.get("when") or {}).items() if value}

    flags = {flag for rule in (*rules("road_flags"), *rules("rail_flags")) for flag in rule.get("values") or ()}
    denied = [conditions(rule) for rule in rules("access_restrictions") if rule.get("access_type") == "denied"]
    barred = {x.get("heading") for x in denied if set(x) <= {"heading", "mode"} and _binds_cars(x.get("mode"))} - {None}
    speeds = [rule["max_speed"] for rule in rules("speed_limits") if rule.get("max_speed") and not conditions(rule)]
    subtype, kind = row.get("subtype") or "road", row.get("class") or "unknown"
    kind = "construction" if flags & {"is_under_construction", "is_abandoned"} else kind
    return {
        "highway": kind if subtype == "road" else None,
        "railway": "rail" if subtype == "rail" else None,
        "route": "ferry" if subtype == "water" else None,
        "bridge": "yes" if "is_bridge" in flags else "no",
        "tunnel": "yes" if "is_tunnel" in flags else "no",
        "oneway": "yes" if barred == {"backward"} else "-1" if barred == {"forward"} else "no",
        "maxspeed": f"{speeds[0]['value']} {speeds[0]['unit']}" if speeds else None,
        "layer": next((str(rule["value"]) for rule in rules("level_rules")), None),
    }


def _binds_cars(modes: list[str] | None) -> bool:
    return not modes or bool({"vehicle", "motor_vehicle", "car"} & set(modes))
