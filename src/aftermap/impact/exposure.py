"""What lies in a footprint: ground, people, features and lines, as rows with a state, a band and a zone."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Bools, Floats, Geometries
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import counted, listing
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.impact.overlap import missing_the_hazard
from aftermap.impact.people import people_in_cells, people_in_polygons, people_in_rings
from aftermap.impact.stretches import stretches_of
from aftermap.impact.tally import state_columns, tally
from aftermap.impact.uncounted import uncounted_zones
from aftermap.impact.ways import ways_of
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features, Table
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.metric import Planar, areas_by_group
from aftermap.spatial.polygons import polygon_parts, subtract
from aftermap.spatial.rings import Rings
from aftermap.spatial.segments import Segments, segments_of
from aftermap.spatial.sieve import sifted
from aftermap.spatial.zones import Zones

BuildingRule: TypeAlias = Literal["touch", "centroid"]
# Exposure gives these columns their meaning. A layer's own column of such a name moves to `source_<name>`.
RESERVED_COLUMNS = ("state", "band", "zone", "count", "length_km")
# Shares of the affected ground that a population layer leaves out: worth a warning, and as good as all of it.
_NOTABLE_SHARE, _WHOLE_SHARE = 0.005, 0.9999


def exposed_ground(footprint: Footprint, *, zones: Zones | None = None, runner: Runner = IN_PROCESS) -> Table:
    """`area_km2`; NaN for unaffected ground that has no boundary."""

    def measure(rings: Rings, count: int) -> Floats:
        return areas_by_group(rings, count, metric=footprint.metric, runner=runner) / 1e6

    rows = tally(footprint, zones, measure, "area_km2", runner=runner)
    return Table(rows=rows, units={"area_km2": "km2"}, measure="area_km2")


def exposed_people(
    population: Raster | Features, footprint: Footprint, *, zones: Zones | None = None, runner: Runner = IN_PROCESS
) -> Table:
    if isinstance(population, Raster):
        return _people_on_grid(population, footprint, zones, runner)
    geometries, people = population.geometries, population.rows["people"].to_numpy(dtype=float, na_value=np.nan)
    notes = []
    known = ~np.isnan(people)
    if unknown := int((~known).sum()):
        notes.append(
            f"{population.title}: has no count for {counted(unknown, 'row')}; totals leave out whoever lives there."
        )
    people, spread = np.nan_to_num(people), shapely.area(geometries) > 0
    points = replace(population, rows=population.rows.assign(people=people)[~spread])
    rows = _classified(points, footprint, zones, "centroid", runner)
    if not spread.any():
        notes += missing_the_hazard(population, footprint)
        return replace(population, rows=rows, measure="people", assumptions=(), warnings=tuple(notes))
    metric = Planar(1) if footprint.frame.pixels else footprint.metric
    measure = partial(people_in_polygons, geometries[spread], people[spread], metric=metric, runner=runner)
    shared = tally(footprint, zones, measure, "people", everywhere=people[spread].sum(), runner=runner)
    if labels := uncounted_zones(population, zones):
        no_ground = exposed_ground(footprint, zones=zones, runner=runner).rows["area_km2"] == 0
        shared["people"] = shared["people"].mask(shared["zone"].isin(labels) & ~no_ground)
    return Table(
        rows=pd.concat([shared, rows[shared.columns]], ignore_index=True),
        units={"people": "people"},
        measure="people",
        assumptions=(f"People are spread evenly within each polygon of {population.title}.",),
        warnings=(*notes, *_coverage_notes(population, _uncovered(geometries[spread & known], footprint))),
    )


def exposed_features(
    layer: Features,
    footprint: Footprint,
    *,
    noun: str,
    zones: Zones | None = None,
    rule: BuildingRule = "touch",
    runner: Runner = IN_PROCESS,
) -> Features:
    """Each feature in the area, with a `count` of 1. One without a location is unobserved."""
    rows = _classified(layer, footprint, zones, rule, runner).assign(count=1)
    assumptions = []
    if (shapely.get_dimensions(layer.geometries) == 2).any():
        test = "their outline touches" if rule == "touch" else "their centroid lies in"
        assumptions.append(f"{noun.capitalize()} are exposed if {test} the {footprint.hazard} (building_rule={rule}).")
    if rows.empty:
        raise NotApplicableError(f"{layer.title}: none of its {noun} lies in the assessed area.")
    # Facilities may be a few rows picked from the buildings, so `find_facilities` judges the layers they came from.
    warnings = only_damaged(layer) if noun != "facilities" else []
    warnings += [] if (rows["state"] == "affected").any() else missing_the_hazard(layer, footprint)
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
    layer: Features,
    footprint: Footprint,
    *,
    zones: Zones | None = None,
    road_classes: Sequence[str] | None = None,
    runner: Runner = IN_PROCESS,
) -> Features:
    """A row for the part of each line in one state, band and zone, with its `length_km`. With `road_classes`, the
    lines are roads, and are the same ways that the network is built from."""
    if road_classes is None:
        rows, segments, assumptions = layer.rows, segments_of(layer.geometries), list[str]()
    else:
        rows, segments, assumptions = _roads(layer, road_classes)
    bridge = rows["bridge"].to_numpy(dtype=bool, na_value=False) if "bridge" in rows else None
    drawn = np.concatenate([layer.geometries, np.full(len(rows) - len(layer), None)])
    found = stretches_of(segments, drawn, footprint, zones, bridge, runner=runner)
    if not len(found.line):
        raise NotApplicableError(
            f"{layer.title}: no line of the classes counted (road_classes) is in the assessed area."
        )
    added: dict[str, Any] = state_columns(found.code, footprint)
    if zones is not None:
        added["zone"] = zones.column(found.zone)
    added |= {"length_km": found.length_km, "geometry": found.geometry}
    assumptions += found.assumptions
    return replace(
        layer,
        rows=_with_columns(rows.iloc[found.line], added),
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
    if others := set(layer.rows.get("road_class", pd.Series()).dropna().unique()) - set(road_classes):
        notes.append(f"{layer.title}: not counted as roads (road_classes): {listing(sorted(map(str, others)))}.")
    return rows, ways.segments, notes


def _classified(
    layer: Features, footprint: Footprint, zones: Zones | None, rule: BuildingRule, runner: Runner
) -> pd.DataFrame:
    geometries, rows = layer.geometries, layer.rows

    def by_place(polygons: Geometries, judge: Callable[[Geometries], np.ndarray]) -> np.ndarray:
        return sifted(layer.boxes, polygons, judge, lambda near: shapely.point_on_surface(geometries[near]))

    kept: Bools | slice = slice(None)
    if footprint.area is not None:
        kept = by_place(polygon_parts(np.array([footprint.area]))[1], footprint.in_area) | shapely.is_missing(
            geometries
        )
    tested = geometries[kept] if rule == "touch" else shapely.centroid(geometries[kept])
    added: dict[str, Any] = state_columns(footprint.classify(tested, runner=runner), footprint)
    if zones is not None:
        added["zone"] = zones.column(by_place(zones.polygons, zones.locate)[kept])
    return _with_columns(rows[kept], added)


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
    _, pieces = footprint.pieces_in_area
    bounded = [shape for shape in (footprint.area, footprint.extent) if shape is not None]
    # The ground that figures are about, and then all ground if that counts too.
    shapes = np.array(bounded[:1] + [None] * (footprint.area is None), dtype=object)
    cells = people_in_cells(population, shapes, np.arange(len(shapes)), len(shapes), runner=runner)
    uncovered = _uncovered(np.array([population.grid.outline()]), footprint)
    if not cells.valid_cells[0] or uncovered > _WHOLE_SHARE:
        raise InputError(
            f"{population.title}: does not overlap the {footprint.hazard} of {footprint.title}, or has no value there. "
            "Check that it is the right file and CRS."
        )
    assumptions = [f"People are spread evenly within each cell of {population.title}."]
    warnings = _coverage_notes(population, uncovered)
    measure = partial(people_in_rings, population, runner=runner)
    rows = tally(footprint, zones, measure, "people", everywhere=cells.people[-1], runner=runner)
    nobody = len(pieces) and not rows["people"][rows["state"] == "affected"].any()
    if nobody and not people_in_cells(population, pieces, np.zeros(len(pieces), int), 1, runner=runner).valid_cells[0]:
        warnings.append(
            f"{population.title}: has only nodata under the {footprint.hazard}, so nobody is counted there."
        )
    if (missing := cells.missing_cells[0]) > 1e-3:
        warnings.append(
            f"{population.title}: {counted(max(1, round(missing)), 'cell')} missing (nodata), taken as empty."
        )
    return Table(
        rows=rows,
        units={"people": "people"},
        measure="people",
        assumptions=tuple(assumptions),
        warnings=tuple(warnings),
    )


def _uncovered(covered: Geometries, footprint: Footprint) -> float:
    """The share of the affected ground that lies outside `covered`."""
    _, pieces = footprint.pieces_in_area
    if not len(pieces):
        return 0
    doubtful = pieces
    if len(covered) == 1:
        shapely.prepare(covered)
        around = partial(shapely.covers, covered[0])
        doubtful = pieces[~sifted(shapely.bounds(pieces), polygon_parts(covered)[1], around, pieces.__getitem__)]
    return float(shapely.area(subtract(doubtful, covered)[1]).sum() / shapely.area(pieces).sum())


def _coverage_notes(population: Raster | Features, share: float) -> list[str]:
    if share < _NOTABLE_SHARE:
        return []
    return [
        f"{population.title}: does not cover {share:.0%} of the affected ground. "
        "Anyone there is missing from the figures."
    ]
