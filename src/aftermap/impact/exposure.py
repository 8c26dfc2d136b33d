"""What lies in a footprint: ground, people, features and lines, as rows with a state, a band and a zone."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Floats, Geometries, Ints, sum_by
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import counted, listing
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.impact.overlap import missing_the_hazard
from aftermap.impact.people import people_in_cells, people_in_polygons
from aftermap.impact.tally import state_columns, tally
from aftermap.impact.ways import ways_of
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features, Table
from aftermap.spatial.footprint import UNAFFECTED, Footprint
from aftermap.spatial.metric import Planar
from aftermap.spatial.polygons import subtract, touching
from aftermap.spatial.segments import Segments, cut_at_polygons, segments_of
from aftermap.spatial.zones import Zones

BuildingRule: TypeAlias = Literal["touch", "centroid"]
# Exposure gives these columns their meaning. A layer's own column of such a name moves to `source_<name>`.
RESERVED_COLUMNS = ("state", "band", "zone", "count", "length_km")
# Shares of the affected ground that a population layer leaves out: worth a warning, and as good as all of it.
_NOTABLE_SHARE, _WHOLE_SHARE = 0.005, 0.9999


def exposed_ground(footprint: Footprint, *, zones: Zones | None = None) -> Table:
    """`area_km2`; NaN for unaffected ground that has no boundary."""

    def measure(shapes: Geometries, groups: Ints, count: int) -> Floats:
        return sum_by(groups, np.where(shapely.is_missing(shapes), np.nan, footprint.metric.areas(shapes) / 1e6), count)

    return Table(rows=tally(footprint, zones, measure, "area_km2"), units={"area_km2": "km2"}, measure="area_km2")


def exposed_people(
    population: Raster | Features, footprint: Footprint, *, zones: Zones | None = None, runner: Runner = IN_PROCESS
) -> Table:
    if isinstance(population, Raster):
        return _people_on_grid(population, footprint, zones, runner)
    geometries, people = population.geometries, population.rows["people"].to_numpy(dtype=float, na_value=np.nan)
    notes = []
    if unknown := int(np.isnan(people).sum()):
        notes.append(f"{population.title}: has no count for {counted(unknown, 'row')}; nobody is counted there.")
    people, spread = np.nan_to_num(people), shapely.area(geometries) > 0
    points = replace(population, rows=population.rows.assign(people=people)[~spread])
    rows = _classified(points, footprint, zones, "centroid")
    if not spread.any():
        notes += missing_the_hazard(population, footprint)
        return replace(population, rows=rows, measure="people", assumptions=(), warnings=tuple(notes))
    metric = Planar(1) if footprint.frame.pixels else footprint.metric
    shared = tally(
        footprint, zones, partial(people_in_polygons, geometries[spread], people[spread], metric=metric), "people"
    )
    return Table(
        rows=pd.concat([shared, rows[shared.columns]], ignore_index=True),
        units={"people": "people"},
        measure="people",
        assumptions=(f"People are spread evenly within each polygon of {population.title}.",),
        warnings=(*notes, *_coverage_notes(population, _uncovered(geometries[spread], footprint))),
    )


def exposed_features(
    layer: Features, footprint: Footprint, *, noun: str, zones: Zones | None = None, rule: BuildingRule = "touch"
) -> Features:
    """Each feature in the area, with a `count` of 1. One without a location is unobserved."""
    rows = _classified(layer, footprint, zones, rule).assign(count=1)
    assumptions = []
    if (shapely.area(layer.geometries) > 0).any():
        test = "their outline touches" if rule == "touch" else "their centroid lies in"
        assumptions.append(f"{noun.capitalize()} are exposed if {test} the {footprint.hazard} (building_rule={rule}).")
    if rows.empty:
        raise NotApplicableError(f"{layer.title}: none of its {noun} lies in the assessed area.")
    # Facilities may be a few rows picked from the buildings, so `find_facilities` judges the layers they came from.
    warnings = [*(only_damaged(layer) if noun != "facilities" else ()), *missing_the_hazard(layer, footprint)]
    units = {**layer.units, "count": noun}
    return replace(
        layer, rows=rows, units=units, measure="count", assumptions=tuple(assumptions), warnings=tuple(warnings)
    )


def only_damaged(layer: Features) -> list[str]:
    """A warning if the layer is a list of damage rather than of everything there is."""
    grade = layer.columns().get("grade")
    if grade and grade.levels and layer.rows["grade"].notna().all() and (layer.rows["grade"] != grade.levels[0]).all():
        return [
            f"{layer.title}: holds only {layer.role or 'features'} graded as damaged or possibly so. Undamaged ones "
            "seem to be missing, so counts may be too low and shares too high."
        ]
    return []


def exposed_lines(
    layer: Features, footprint: Footprint, *, zones: Zones | None = None, road_classes: Sequence[str] | None = None
) -> Features:
    """A row for the part of each line in one state, band and zone, with its `length_km`. With `road_classes`, the
    lines are roads, and are the same ways that the network is built from."""
    if road_classes is None:
        rows, segments, assumptions = layer.rows, segments_of(layer.geometries), list[str]()
    else:
        rows, segments, assumptions = _roads(layer, road_classes)
    borders = [footprint.edges(), footprint.permanent, *([zones.shapes] if zones is not None else [])]
    segments = cut_at_polygons(segments, np.concatenate(borders))
    left, right = (shapely.points(side) for side in segments.sides())
    inside = footprint.in_area(left) | footprint.in_area(right)
    segments, left, right = segments[inside], left[inside], right[inside]
    if not len(segments):
        raise NotApplicableError(
            f"{layer.title}: no line of the classes counted (road_classes) is in the assessed area."
        )
    codes = footprint.classify_segments(segments)
    if footprint.hazard == "flood" and "bridge" in rows:
        bridge = rows["bridge"].to_numpy(dtype=bool, na_value=False)[segments.line]
        if (spans := bridge & (codes >= 0)).any():
            codes[spans] = UNAFFECTED
            assumptions.append("Bridges over the flood are not counted as flooded road.")
        # Permanent water is no part of the flood, so such a road is already unaffected.
        if (touching(left, footprint.permanent) & touching(right, footprint.permanent) & ~bridge).any():
            assumptions.append(
                "A road across permanent water is taken as a bridge, whether or not it is marked as one."
            )
    zone = np.minimum(zones.locate(left), zones.locate(right)) if zones is not None else np.zeros_like(codes)
    keys = pd.DataFrame({"line": segments.line, "code": codes, "zone": zone})
    stretch = keys.groupby(["line", "code", "zone"]).ngroup().to_numpy()
    _, first = np.unique(stretch, return_index=True)
    added: dict[str, Any] = state_columns(codes[first], footprint)
    if zones is not None:
        added["zone"] = zones.column(zone[first])
    added["length_km"] = sum_by(stretch, footprint.metric.distances(segments.start, segments.end), len(first)) / 1000
    added["geometry"] = segments.joined(stretch, len(first))
    return replace(
        layer,
        rows=_with_columns(rows.iloc[segments.line[first]], added),
        units={**layer.units, "length_km": "km"},
        measure="length_km",
        assumptions=tuple(assumptions),
        warnings=tuple(missing_the_hazard(layer, footprint)),
    )


def _roads(layer: Features, road_classes: Sequence[str]) -> tuple[pd.DataFrame, Segments, list[str]]:
    """The layer's rows, one for each way, with what a bridge and the road beneath it have in common."""
    ways = ways_of(layer, road_classes)
    rows = layer.rows.iloc[ways.rows["feature"]].reset_index(drop=True)
    merged = np.flatnonzero(np.arange(len(rows)) >= len(layer))
    for column in ("name", "road_class", "grade", "bridge", "one_way"):
        if column in rows and len(merged):
            rows.loc[merged, column] = ways.rows[column].iloc[merged].astype(rows[column].dtype)
    notes = list(ways.assumptions)
    if others := set(layer.texts("road_class")) - {None, *road_classes}:
        notes.append(f"{layer.title}: not counted as roads (road_classes): {listing(sorted(map(str, others)))}.")
    return rows, ways.segments, notes


def _classified(layer: Features, footprint: Footprint, zones: Zones | None, rule: BuildingRule) -> pd.DataFrame:
    geometries = layer.geometries
    places = shapely.point_on_surface(geometries)
    kept = footprint.in_area(places) | shapely.is_missing(places)
    tested = geometries[kept] if rule == "touch" else shapely.centroid(geometries[kept])
    added: dict[str, Any] = state_columns(footprint.classify(tested), footprint)
    if zones is not None:
        added["zone"] = zones.column(zones.locate(places[kept]))
    return _with_columns(layer.rows[kept], added)


def moved_aside(columns: Collection[str]) -> dict[str, str]:
    """Each column's name once the reserved ones have been moved."""
    names = {name: name for name in columns}
    for name in RESERVED_COLUMNS:
        if name in names:
            while names[name] in columns:
                names[name] = f"source_{names[name]}"
    return names


def _with_columns(rows: pd.DataFrame, added: Mapping[str, Any]) -> pd.DataFrame:
    return rows.rename(columns=moved_aside(list(rows.columns))).reset_index(drop=True).assign(**added)


def _people_on_grid(population: Raster, footprint: Footprint, zones: Zones | None, runner: Runner) -> Table:
    def measure(shapes: Geometries, groups: Ints, count: int) -> Floats:
        return people_in_cells(population, shapes, groups, count, runner=runner).people

    _, pieces = footprint.clip(footprint.pieces)
    bounded = [shape for shape in (footprint.area, footprint.extent) if shape is not None]
    shapes = np.concatenate([pieces, np.array(bounded[:1] or [None], dtype=object)])
    cells = people_in_cells(population, shapes, np.r_[np.zeros(len(pieces), dtype=int), 1], 2, runner=runner)
    uncovered = _uncovered(np.array([population.grid.outline()]), footprint)
    if not cells.valid_cells[1] or uncovered > _WHOLE_SHARE:
        raise InputError(
            f"{population.title}: does not overlap the {footprint.hazard} of {footprint.title}, or has no value there. "
            "Check that it is the right file and CRS."
        )
    assumptions = [f"People are spread evenly within each cell of {population.title}."]
    warnings = _coverage_notes(population, uncovered)
    if len(pieces) and not cells.valid_cells[0]:
        warnings.append(
            f"{population.title}: has only nodata under the {footprint.hazard}, so nobody is counted there."
        )
    if (missing := cells.missing_cells[1]) > 1e-3:
        warnings.append(
            f"{population.title}: {counted(max(1, round(missing)), 'cell')} missing (nodata), taken as empty."
        )
    rows = tally(footprint, zones, measure, "people")
    return Table(
        rows=rows,
        units={"people": "people"},
        measure="people",
        assumptions=tuple(assumptions),
        warnings=tuple(warnings),
    )


def _uncovered(covered: Geometries, footprint: Footprint) -> float:
    """The share of the affected ground that lies outside `covered`."""
    _, pieces = footprint.clip(footprint.pieces)
    return float(shapely.area(subtract(pieces, covered)[1]).sum() / shapely.area(pieces).sum()) if len(pieces) else 0


def _coverage_notes(population: Raster | Features, share: float) -> list[str]:
    if share < _NOTABLE_SHARE:
        return []
    return [
        f"{population.title}: does not cover {share:.0%} of the affected ground. "
        "Anyone there is missing from the figures."
    ]
