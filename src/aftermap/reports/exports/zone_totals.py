"""One row for each zone, with its outline: for the workbook, the CSV table and the GeoPackage."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aftermap.core.arrays import Geometries
from aftermap.core.display import is_number
from aftermap.layers.table import Features
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary
from aftermap.spatial.metric import metric_of
from aftermap.spatial.zones import zones_of

# Per cent. Less than this is a sliver where two outlines differ.
NOTHING_OBSERVED = 1e-3
_PEOPLE = ("people_exposed", "people_unexposed", "people_unobserved")
_FIRST = ("zone_area_km2", "observed_area_km2", "observed_pct", "affected_area_km2", "unobserved_area_km2")
_ADDED = {"zone_area_km2": "km2", "observed_area_km2": "km2", "people_in_assessed_area": "people"}


@dataclass(frozen=True, eq=False)
class ZoneTotals:
    # Each column of figures, in order, with its unit.
    units: dict[str, str | None]
    rows: list[dict[str, Any]]
    total: dict[str, Any]
    outlines: Geometries


def zone_totals(summary: Summary, scene: Scene) -> ZoneTotals:
    outlines, areas = _outlines(summary, scene), np.full(len(summary.zones), np.nan)
    drawn = pd.notna(outlines)
    if scene.zones is not None and (not (frame := scene.zones.frame).pixels or frame.pixel_size_m):
        areas[drawn] = metric_of(frame, scene.zones.title).areas(outlines[drawn]) / 1e6
    rows = []
    for zone, area in zip(summary.zones, areas.tolist(), strict=True):
        row = {"code": zone.code, "name": zone.name} | {name: x.value for name, x in zone.figures.items()}
        if np.isfinite(area):
            row["zone_area_km2"] = area
            if is_number(observed := row.get("observed_pct")):
                row["observed_area_km2"] = area * observed / 100
        rows.append(_with_population(row))
    units: dict[str, str | None] = {name: x.unit for zone in summary.zones for name, x in zone.figures.items()}
    units |= {name: unit for name, unit in _ADDED.items() if any(name in row for row in rows)}
    order = dict.fromkeys(name for name in (*_FIRST, "people_in_assessed_area", *units) if name in units)
    total = {"name": "Total"} | {name: x.value for name, x in summary.figures.items() if name in units}
    return ZoneTotals({name: units[name] for name in order}, rows, _with_population(total), outlines)


def zone_layer(summary: Summary, scene: Scene) -> Features | None:
    """The two remainder rows have no geometry, and keep each column's sum whole."""
    if scene.zones is None or not summary.zones:
        return None
    totals = zone_totals(summary, scene)
    rows = pd.DataFrame(totals.rows, columns=["code", "name", *totals.units], dtype=object)
    return Features(rows=rows.astype({"code": "string"}).assign(geometry=totals.outlines), frame=scene.zones.frame)


def _with_population(row: dict[str, Any]) -> dict[str, Any]:
    known = all(is_number(row.get(name)) for name in _PEOPLE)
    return row | {"people_in_assessed_area": sum(row[name] for name in _PEOPLE)} if known else row


def _outlines(summary: Summary, scene: Scene) -> Geometries:
    """Made disjoint, as they were for the figures. Namesakes that cannot be told apart get none."""
    outlines = np.full(len(summary.zones), None, dtype=object)
    if scene.zones is None:
        return outlines
    zones = zones_of(scene.zones, area=scene.footprint.area if scene.footprint else None)
    shapes = defaultdict(list)
    for name, code, shape in zip(zones.names, zones.codes, zones.shapes, strict=True):
        shapes[name, code].append(shape)
    keys = [(zone.name, zone.code) for zone in summary.zones[:-2]]
    matched = {key: iter(shapes[key]) for key, count in Counter(keys).items() if len(shapes[key]) == count}
    for number, key in enumerate(keys):
        outlines[number] = next(matched[key]) if key in matched else None
    return outlines
