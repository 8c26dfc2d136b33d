"""Open ground for a helicopter or a camp."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Bools, Floats, Geometries, no_geometries
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import fold, listing
from aftermap.core.units import conversion
from aftermap.grid.tiles import IN_PROCESS, Runner, Tile
from aftermap.impact.exposure import only_damaged
from aftermap.impact.overlap import require_near
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.values import Quantity, Record, Value
from aftermap.perception.terrain import gradient, ground_steps, slope
from aftermap.spatial.distance import buffered
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.gazetteer import axes_of
from aftermap.spatial.plane import Plane
from aftermap.spatial.polygons import dissolve, intersect, polygon_parts, subtract, touching
from aftermap.spatial.tracing import trace_codes

OPEN_COVER = ("grass", "grassland", "pasture", "pastures", "rangeland", "crops", "cropland", "arable", "bare")
CLEARING_UNITS = {"diameter_m": "m", "area_m2": "m2"}
# Added to the clearance of what is drawn without a width: half a house, and half a road.
_POINT_M, _LINE_M = 8.0, 4.0
_PRECISION_M = 0.1
# Past the first, those far from the ground are set aside; the second is the most that may be left.
_FEW_OBSTACLES, _MOST_OBSTACLES = 2000, 100_000


@dataclass(frozen=True)
class Wanted:
    diameter_m: float
    # None for a landing site, which is ranked by its circle.
    area_m2: float | None
    slope_deg: float
    clearance_m: float
    # Words of the names of land-cover classes, or cell values.
    open_cover: Sequence[str | int]
    within_m: float
    top: int


def clearings(free: Geometries, diameter: float) -> tuple[Geometries, Geometries, Floats]:
    """On a plane: the parts of `free` in which a circle fits, and the centre and diameter of each one's widest.

    Necks narrower than the circle part one site from the next, and count for neither.
    """
    radius = diameter / 2 - _PRECISION_M / 10
    free = free[shapely.area(free) >= np.pi * radius**2]
    owner, cores = polygon_parts(shapely.buffer(free, -radius))
    if not len(cores):
        return no_geometries(), no_geometries(), np.empty(0)
    # A mitre gives back the corners of a field, which a circle cannot reach.
    core, parent, grown = intersect(shapely.buffer(cores, radius, join_style="mitre", mitre_limit=1.5), free)
    sites = dissolve(grown[owner[core] == parent])
    site, core = shapely.STRtree(shapely.point_on_surface(cores)).query(sites, predicate="intersects")
    spokes = shapely.maximum_inscribed_circle(cores[core], _PRECISION_M / 2)
    order = np.lexsort((-shapely.length(spokes), site))
    widest = order[np.unique(site[order], return_index=True)[1]]
    return sites[site[widest]], shapely.get_point(spokes[widest], 0), 2 * (shapely.length(spokes[widest]) + radius)


def clear_ground_of(
    hazard: Footprint,
    wanted: Wanted,
    *,
    buildings: Features | None,
    roads: Features | None,
    obstacles: Sequence[Features | Footprint],
    dem: Raster | None,
    land_cover: Raster | None,
    near: Features | None,
    runner: Runner = IN_PROCESS,
) -> Record:
    metric, layers = hazard.metric, [layer for layer in (buildings, roads) if layer is not None]
    for layer in (*layers, dem, land_cover, near):
        if layer is not None:
            require_near(layer, hazard)
    ground = _searched(hazard, near, wanted.within_m)
    plane = Plane.around(ground, hazard.frame)
    drawn = [each.geometries if isinstance(each, Features) else each.pieces for each in (*layers, *obstacles)]
    blocked = [np.concatenate([hazard.pieces, hazard.gaps, hazard.permanent])]
    shapes = np.concatenate([no_geometries(), *drawn])
    if len(shapes) + len(blocked[0]) > _FEW_OBSTACLES:
        around = buffered(ground, 2 * (wanted.clearance_m + _POINT_M), hazard.frame)
        shapes, blocked[0] = (each[touching(each, around)] for each in (shapes, blocked[0]))
    if (count := len(shapes) + len(blocked[0])) > _MOST_OBSTACLES:
        raise InputError(
            f"The ground searched holds {count:,} obstacles and patches of {hazard.hazard}, and the limit is "
            f"{_MOST_OBSTACLES:,}. Give a place `near`, a smaller within_m, or --layer area=PATH."
        )
    if dem is not None:
        level = partial(_is_level, dem, conversion(dem.unit or "m", "m"), wanted.slope_deg)
        blocked.append(_failing(dem, level, ground, runner))
    if land_cover is not None:
        values = _open_values(land_cover, wanted.open_cover)
        blocked.append(_failing(land_cover, partial(_is_among, land_cover, values), ground, runner))
    for raster in (dem, land_cover):
        ground = ground if raster is None else intersect(ground, np.array([raster.grid.outline()]))[2]

    free = shapely.make_valid(plane.project(subtract(ground, np.concatenate(blocked))[1]))
    # Pieces cut at the antimeridian or for overlay meet only to within rounding.
    free = dissolve(shapely.buffer(free, 1e-3, join_style="mitre"))
    shapes = plane.project(shapes)
    shapes = shapes[shapely.is_geometry(shapes)]
    margin = wanted.clearance_m + np.array([_POINT_M, _LINE_M, 0])[shapely.get_dimensions(shapes)]
    free = subtract(free, shapely.buffer(shapely.make_valid(shapes), margin, quad_segs=4))[1]
    sites, centres, diameters = clearings(free, wanted.diameter_m)

    outlines, middles = plane.unproject(sites), plane.unproject(centres)
    x, y = axes_of(hazard.frame)
    columns = {"diameter_m": diameters, "area_m2": metric.areas(outlines)}
    columns |= {x: shapely.get_x(middles), y: shapely.get_y(middles)}
    keys = [-np.round(columns["area_m2" if wanted.area_m2 else "diameter_m"], 1)]
    if near is not None:
        columns["distance_m"] = shapely.distance(centres, shapely.geometrycollections(plane.project(near.geometries)))
        keys.append(np.round(columns["distance_m"], 1))
    order = np.lexsort(keys)
    order = order[columns["area_m2"][order] >= (wanted.area_m2 or 0)]
    found = pd.DataFrame(columns | {"geometry": outlines}).iloc[order].reset_index(drop=True)
    found.insert(0, "name", pd.array([f"site {number + 1}" for number in range(len(found))], dtype="str"))

    units = CLEARING_UNITS | ({} if near is None else {"distance_m": "m"})
    reason = None if len(found) else "No clear ground of that size was found."
    fields: dict[str, Value] = {
        "count": Quantity(value=len(found), unit="sites"),
        "total_area": Quantity(value=float(found["area_m2"].sum()), unit="m2"),
    }
    for name in (x, y, *units):
        fields[name] = Quantity(value=None if reason else float(found[name][0]), unit=units.get(name), reason=reason)
    rows = found[: wanted.top]
    fields["rows"] = Features(name="clear_ground", rows=rows, units=units, measure="area_m2", frame=hazard.frame)
    unchecked = {"buildings": buildings, "roads": roads, "slope": dem, "trees and crops": land_cover}
    missing = [name for name, layer in unchecked.items() if layer is None]
    doubts = [*missing, "single trees", "wires", "fences", "soft ground", "the approach", "unmapped water"]
    warnings = [f"Check a site on the ground before it is used. Not checked: {listing(doubts)}."]
    if buildings is not None and only_damaged(buildings):
        warnings.append(f"{buildings.title}: holds only damaged buildings, so intact ones may stand on these sites.")
    return Record(
        fields=fields, assumptions=_notes(wanted, dem, land_cover, near, len(found)), warnings=tuple(warnings)
    )


def _searched(hazard: Footprint, near: Features | None, within_m: float) -> Geometries:
    bounds = [polygon_parts(np.array([shape]))[1] for shape in (hazard.area, hazard.extent) if shape is not None]
    if near is not None:
        bounds.append(buffered(near.geometries, within_m, hazard.frame))
    if not bounds:
        raise NotApplicableError(
            f"{hazard.title}: does not say how far the ground was observed. Give --layer area=PATH, or a place `near`."
        )
    ground = bounds[0]
    for other in bounds[1:]:
        ground = intersect(ground, other)[2]
    if not len(ground):
        raise NotApplicableError(f"No ground within {within_m:,g} m of the place was observed and assessed.")
    return ground


def _failing(raster: Raster, passes: Callable[[Tile], Bools], ground: Geometries, runner: Runner) -> Geometries:
    """The cells around `ground` that fail a test, as polygons."""
    cells = raster.grid.shapes_to_cells(ground)[1]
    if not len(cells):
        raise InputError(f"{raster.title}: does not reach the ground that is searched.")
    west, north, east, south = shapely.total_bounds(cells)
    top, left = max(int(north), 0), max(int(west), 0)
    shape = min(int(south) + 1, raster.grid.shape[0]) - top, min(int(east) + 1, raster.grid.shape[1]) - left
    tiles = [Tile(tile.row + top, tile.col + left, *tile.shape) for tile in runner.tiles(shape)]
    traced = runner.map(partial(_failing_in, raster, passes), tiles, f"Reading {raster.title}")
    return np.concatenate([no_geometries(), *traced])


def _failing_in(raster: Raster, passes: Callable[[Tile], Bools], tile: Tile) -> Geometries:
    return raster.grid.shapes_to_frame(trace_codes((~passes(tile)).astype(np.uint8), row=tile.row, col=tile.col)[1])


def _is_level(dem: Raster, metres: float, slope_deg: float, tile: Tile) -> Bools:
    return slope(*gradient(dem.read(tile.padded(1)) * metres, ground_steps(dem.grid, tile))) <= slope_deg


def _is_among(raster: Raster, values: list[int], tile: Tile) -> Bools:
    return np.isin(raster.read(tile), values)


def _open_values(cover: Raster, wanted: Sequence[str | int]) -> list[int]:
    words = {fold(str(each)) for each in wanted}
    named = [value for value, name in cover.legend.items() if words & {fold(name), *re.findall(r"\w+", fold(name))}]
    if not (values := sorted({*named, *(int(word) for word in words if word.isdecimal())})):
        held = f"Its classes are {listing(cover.legend.values())}" if cover.legend else "It has no legend"
        raise InputError(
            f"{cover.title}: has no class known to be open ground. {held}; give names or cell values with "
            "--set clear_cover=..."
        )
    return values


def _notes(
    wanted: Wanted, dem: Raster | None, cover: Raster | None, near: Features | None, count: int
) -> tuple[str, ...]:
    size = f" and covers {wanted.area_m2:,.0f} m2" if wanted.area_m2 else ""
    order = "nearest" if near is not None else "largest" if wanted.area_m2 else "widest"
    notes = [
        f"A site holds a circle {wanted.diameter_m:g} m across (clear_diameter_m){size}. It is observed unaffected, "
        f"off permanent water, and {wanted.clearance_m:g} m from mapped obstacles (clearance_m); a point is taken as "
        f"{2 * _POINT_M:g} m wide and a line as {2 * _LINE_M:g} m. Ground that no layer maps counts as clear.",
        f"The {order} come first, and {min(wanted.top, count):,} of {count:,} are listed."
        + ("" if near is None else f" The search ends {wanted.within_m:,g} m away (within_m)."),
    ]
    if dem is not None:
        notes.append(
            f"Slope is at most {wanted.slope_deg:g} degrees (clear_slope_deg) between the cells of {dem.title}, which "
            "hide smaller banks and ditches. Ground without a height is left out."
        )
    if cover is not None:
        names = [cover.legend.get(value, value) for value in _open_values(cover, wanted.open_cover)]
        notes.append(f"Open ground in {cover.title} is {listing(names, joiner='or')} (clear_cover).")
    return tuple(notes)
