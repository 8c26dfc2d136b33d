"""Counting people on any piece of ground, from a grid or from features. People are spread evenly within each."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Floats, Geometries, Geometry, Ints, expand, sum_by
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.spatial.coverage import Coverage, map_coverage
from aftermap.spatial.integrals import rings_to_cells, sums_within
from aftermap.spatial.metric import ELLIPSOID, Metric, Planar, metric_of
from aftermap.spatial.polygons import intersect, polygon_parts
from aftermap.spatial.rings import Rings
from aftermap.spatial.zones import Zones

# Polygons of people are cut to about the cell of a population grid, or coarser where that would be too many.
_PIECE_M, _MOST_PIECES = 100, 100_000
_PLACED_VERTICES = 250_000
_ROUNDING = 3e-7
_NO_CELLS = (np.empty(0, dtype=int), np.empty(0, dtype=int), np.empty(0), np.empty((0, 2)))


@dataclass(frozen=True, eq=False)
class CellSums:
    """For each group: its people, and how many cells' worth of it have a value and have none."""

    people: Floats
    valid_cells: Floats
    missing_cells: Floats


def people_in_cells(
    population: Raster, shapes: Geometries, groups: Ints, count: int, *, runner: Runner = IN_PROCESS
) -> CellSums:
    """A shape of None stands for the whole grid."""
    owner, polygons = polygon_parts(shapes)
    everywhere = groups[shapely.is_missing(shapes)]
    grids = np.full(len(everywhere), shapely.box(0, 0, *population.grid.shape[::-1]))
    rings = [rings_to_cells(Rings.of(polygons, groups[owner]), population.grid), Rings.of(grids, everywhere)]
    return CellSums(*np.maximum(sums_within(population, Rings.joined(rings), count, _all_weights, runner=runner), 0))


def people_in_rings(population: Raster, rings: Rings, count: int, *, runner: Runner = IN_PROCESS) -> Floats:
    placed = [rings_to_cells(chunk, population.grid) for chunk in rings.chunks(_PLACED_VERTICES)]
    return sums_within(population, Rings.joined(placed or [rings]), count, _people, runner=runner)[0]


def people_in_polygons(
    polygons: Geometries, people: Floats, rings: Rings, count: int, *, metric: Metric, runner: Runner = IN_PROCESS
) -> Floats:
    """Each polygon gives a ring the share of its people that the ring encloses."""
    polygon, ring, parts = intersect(polygons, rings.polygons(with_holes=False), runner=runner)
    shares = people[polygon] * metric.areas(parts) / metric.areas(polygons)[polygon]
    sums, terms = (sum_by(rings.groups[ring], each, count) for each in (shares * rings.signs[ring], shares))
    # A hole may hold all the people of its shell.
    return np.where(np.abs(sums) > _ROUNDING * terms, sums, 0)


def people_at_points(
    population: Raster | Features, *, area: Geometry | None, zones: Zones | None, runner: Runner = IN_PROCESS
) -> Features:
    """Everyone in the area, gathered at points: `people`, and `zone` if zones are given. Counts are conserved.

    A cell stands at its centre, and a polygon is cut into cells first. One that straddles zones gives a row for each.
    """
    shapes = zones.shapes if zones is not None else np.empty(0, dtype=object)
    zone: Ints = np.arange(len(shapes))
    if area is not None:
        zone, _, shapes = intersect(shapes, np.array([area]))
    outside = len(zones) if zones is not None else 0
    shapes, zone = np.append(shapes, np.array([area], dtype=object)), np.append(zone, outside)
    if isinstance(population, Raster):
        inhabited = partial(_inhabited_cells, population.grid, outside)
        tiles = [_NO_CELLS, *map_coverage(population, shapes, zone, inhabited, runner=runner)]
        order = np.argsort(np.concatenate([tile[0] for tile in tiles]), kind="stable")
        zone = np.concatenate([tile[1] for tile in tiles])[order]
        people, places = (np.concatenate([tile[at] for tile in tiles]).take(order, axis=0) for at in (2, 3))
    else:
        population = _in_cells(population)
        rows = _feature_shares(population, shapes, zone, zones, area)
        zone, people = rows["zone"].to_numpy(), rows["people"].to_numpy()
        places = shapely.point_on_surface(population.geometries)[rows["item"].to_numpy()]
    table = pd.DataFrame({"people": people})
    if zones is not None:
        table["zone"] = zones.column(zone)
    gathered = Features(name="people", rows=table, units={"people": "people"}, measure="people", frame=population.frame)
    if isinstance(population, Raster):
        return gathered.at_points(table, places)
    return replace(gathered, rows=table.assign(geometry=places))


def _in_cells(population: Features) -> Features:
    """Large polygons cut up, each piece with its share of the people: a ward may lie on both sides of the water."""
    geometries, people = population.geometries, population.rows["people"].to_numpy(dtype=float, na_value=np.nan)
    metric = Planar(population.frame.pixel_size_m or 1) if population.frame.pixels else ELLIPSOID
    owner, polygons = polygon_parts(geometries)
    if not len(polygons):
        return population
    west, south, east, north = shapely.bounds(polygons).T
    corner = np.column_stack([west, south])
    sides = [metric.distances(corner, np.column_stack(end)) for end in ((east, south), (west, north))]
    cell_m = max(_PIECE_M, np.sqrt((sides[0] * sides[1]).sum() / _MOST_PIECES))
    across, up = (np.maximum(np.round(side / cell_m), 1).astype(np.int64) for side in sides)
    polygon, position = expand(across * up)
    row, col = np.divmod(position, across[polygon])
    width, height = ((east - west) / across)[polygon], ((north - south) / up)[polygon]
    left, bottom = west[polygon] + col * width, south[polygon] + row * height
    pieces = shapely.box(left, bottom, left + width, bottom + height)
    shapely.prepare(polygons)
    edge = ~shapely.contains(polygons[polygon], pieces)
    pieces[edge] = shapely.intersection(pieces[edge], polygons[polygon[edge]])
    areas, whole = metric.areas(pieces), shapely.area(geometries) == 0
    source, pieces, areas = owner[polygon][areas > 0], pieces[areas > 0], areas[areas > 0]
    shares = people[source] * areas / sum_by(source, areas, len(people))[source]
    whole |= shapely.is_missing(geometries)
    rows = pd.DataFrame(
        {"people": np.r_[shares, people[whole]], "geometry": np.concatenate([pieces, geometries[whole]])}
    )
    return replace(population, rows=rows)


def _feature_shares(
    population: Features, shapes: Geometries, zone: Ints, zones: Zones | None, area: Geometry | None
) -> pd.DataFrame:
    geometries, people = population.geometries, np.nan_to_num(population.rows["people"].to_numpy(dtype=float))
    outside = int(zone[-1])
    metric = Planar(1) if population.frame.pixels else metric_of(population.frame, population.title)
    spread = shapely.area(geometries) > 0
    item, shape, parts = intersect(geometries, shapes)
    shares = [_shares(item, zone[shape], people[item] * metric.areas(parts) / metric.areas(geometries)[item])]
    if area is None:
        shares.append(_shares(np.flatnonzero(spread), np.full(spread.sum(), outside), people[spread]))
    points = shapely.point_on_surface(geometries)
    inside = True if area is None else shapely.intersects(area, points) | shapely.is_missing(points)
    single = np.flatnonzero(~spread & inside & (people > 0))
    located = zones.locate(points[single]) if zones is not None else np.zeros(len(single))
    return pd.concat([_less_zones(pd.concat(shares), outside), _shares(single, located, people[single])])


def _shares(item: object, zone: object, people: object) -> pd.DataFrame:
    return pd.DataFrame({"item": item, "zone": zone, "people": people}).astype(
        {"item": "int64", "zone": "int64", "people": float}
    )


def _less_zones(shares: pd.DataFrame, outside: int) -> pd.DataFrame:
    """Rows of zone `outside` arrive holding all of an item's people; leave them those that no zone took."""
    keys = shares["item"].to_numpy() * (outside + 1) + shares["zone"].to_numpy()
    order = np.argsort(keys, kind="stable")
    first = np.flatnonzero(np.diff(keys[order], prepend=-1))
    (item, zone), people = (
        np.divmod(keys[order[first]], outside + 1),
        np.add.reduceat(shares["people"].to_numpy()[order], first),
    )
    is_all, which = zone == outside, np.cumsum(np.diff(item, prepend=-1) != 0)
    left = people - is_all * sum_by(which, people * ~is_all, 0)[which]
    kept = left > 1e-6 * people
    return _shares(item[kept], zone[kept], left[kept])


def _people(values: Floats) -> list[Floats]:
    return [np.where(np.isnan(values), 0, values)]


def _all_weights(values: Floats) -> list[np.ndarray]:
    return [*_people(values), ~np.isnan(values), np.isnan(values)]


def _inhabited_cells(grid: Grid, outside: int, cells: Coverage) -> tuple[Ints, Ints, Floats, Floats]:
    """As `_less_zones`, for one tile: the cell, zone, people and centre of each share, in order of cell and zone."""
    lived = np.flatnonzero(cells.value > 0)
    cell = (cells.row * grid.shape[1] + cells.col)[lived]
    # Entries come by zone, so that a cell's share outside the zones is its last.
    order = np.argsort(cell, kind="stable")
    cell, lived = cell[order], lived[order]
    zone, people = cells.group[lived], cells.value[lived] * cells.fraction[lived]
    number, is_all = np.cumsum(np.diff(cell, prepend=-1) > 0), zone == outside
    left = people - np.where(is_all, np.bincount(number, np.where(is_all, 0, people))[number], 0)
    kept = left > 1e-6 * people
    row, col = np.divmod(cell[kept], grid.shape[1])
    x, y = grid.to_frame(col + 0.5, row + 0.5)
    return cell[kept], zone[kept], left[kept], np.column_stack([(x + 180) % 360 - 180 if grid.crs else x, y])
