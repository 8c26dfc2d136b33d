"""Ground distance between shapes: buffers, nearest neighbours and clusters."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import shapely

from aftermap.core.arrays import Floats, Geometries, Ints, expand, no_geometries
from aftermap.grid.frames import Frame
from aftermap.spatial.meetings import meeting
from aftermap.spatial.metric import Metric
from aftermap.spatial.plane import Plane
from aftermap.spatial.polygons import dissolve, grouped, single_parts, subdivide

# Shapes share a plane with those in the same square of this many degrees: its scale is then true to 1 in 10,000.
_PLANE_DEGREES = 2
# With 128 sides, a circle loses 0.03 % of its radius and 0.04 % of its area at most.
_QUARTER_SIDES = 32
_STRETCH_EDGES = 12


def buffered(
    geometries: Geometries, distance_m: float, frame: Frame, *, quarter_sides: int = _QUARTER_SIDES
) -> Geometries:
    """The ground within `distance_m` of any geometry, as polygons that do not overlap."""
    _, parts = _small_parts(geometries, frame)
    grown = [
        plane.unproject(_grown(plane.project(parts[near]), distance_m, quarter_sides))
        for plane, near in _planes(parts, frame)
    ]
    return dissolve(np.concatenate(grown)) if grown else no_geometries()


def _grown(shapes: Geometries, distance_m: float, quarter_sides: int) -> Geometries:
    """A wide buffer of an intricate outline is slow, so that is smoothed by a narrow one first."""
    intricate = shapely.get_num_coordinates(shapes).max() > 200
    for share in (1 / 16, 3 / 16, 3 / 4) if intricate else (1,):
        shapes = dissolve(shapely.buffer(shapes, distance_m * share, quad_segs=quarter_sides))
    return shapes


def nearest_of(sources: Geometries, targets: Geometries, frame: Frame, metric: Metric) -> tuple[Ints, Floats]:
    """For each source, its nearest target (the earliest of equals) and the metres between their edges: 0 if they
    meet. -1 and NaN where there is none."""
    return _nearest(sources, targets, frame, metric, others_only=False)


def nearest_other(geometries: Geometries, frame: Frame, metric: Metric) -> tuple[Ints, Floats]:
    """As `nearest_of`, among the geometries themselves."""
    index, metres = _nearest(geometries, geometries, frame, metric, others_only=True)
    # The search passes over every shape equal to the source, and not only the source.
    own, other = shapely.STRtree(geometries).query(geometries, predicate="intersects")
    order = np.flatnonzero(own != other)
    order = order[np.argsort(-other[order], kind="stable")]
    index[own[order]], metres[own[order]] = other[order], 0
    return index, metres


def linked_groups(geometries: Geometries, within_m: float, frame: Frame) -> Ints:
    """A group number for each geometry: those joined by steps of at most `within_m` share one."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    pairs = [np.empty((2, 0), dtype=int)]
    for plane, near in _planes(geometries, frame):
        placed = plane.project(geometries)
        own, other = shapely.STRtree(placed).query(placed[near], predicate="dwithin", distance=within_m)
        pairs.append(np.array([near[own], other]))
    first, second = np.concatenate(pairs, axis=1)
    links = coo_array((np.ones(len(first), dtype=bool), (first, second)), shape=(len(geometries),) * 2)
    return np.asarray(connected_components(links, directed=False)[1])


def centroids(geometries: Geometries, frame: Frame) -> Geometries:
    """Centres of mass, also of shapes cut at the antimeridian."""
    centres = shapely.centroid(geometries)
    west, _, east, _ = shapely.bounds(geometries).T
    for index in np.flatnonzero((east - west > 180) & (not frame.pixels)):
        plane = Plane.around(geometries[[index]], frame)
        centres[index] = plane.unproject(shapely.centroid(plane.project(geometries[[index]])))[0]
    return np.asarray(centres)


def _nearest(
    sources: Geometries, targets: Geometries, frame: Frame, metric: Metric, *, others_only: bool
) -> tuple[Ints, Floats]:
    index, metres = np.full(len(sources), -1), np.full(len(sources), np.nan)
    owner, parts = (np.arange(len(targets)), targets) if others_only else _small_parts(targets, frame)
    for plane, near in _planes(sources, frame) if len(parts) else ():
        own, placed = plane.project(sources[near]), plane.project(parts)
        part = owner
        if not others_only and shapely.get_num_coordinates(placed).max() > _STRETCH_EDGES * 4:
            i, j = _earliest(*meeting(own, placed), owner)
            index[near[i]], metres[near[i]] = owner[j], 0
            own, near = np.delete(own, i), np.delete(near, i)
            source, placed = _in_stretches(placed)
            part = owner[source]
        i, j = shapely.STRtree(placed).query_nearest(own, exclusive=others_only)
        i, j = _earliest(i, j, part)
        if len(i):
            # The plane only finds the closest points. The metric measures between them.
            points = plane.unproject_points(shapely.get_coordinates(shapely.shortest_line(own[i], placed[j])))
            index[near[i]], metres[near[i]] = part[j], metric.distances(points[::2], points[1::2])
    return index, metres


def _earliest(source: Ints, part: Ints, owner: Ints) -> tuple[Ints, Ints]:
    """Of each source's pairs, the one whose part has the earliest owner."""
    order = np.lexsort((owner[part], source))
    first = order[np.unique(source[order], return_index=True)[1]]
    return source[first], part[first]


def _in_stretches(parts: Geometries) -> tuple[Ints, Geometries]:
    """Intricate outlines and lines as short lines, each with the index of its part. GEOS measures between two shapes
    by trying every pair of edges."""
    intricate = shapely.get_num_coordinates(parts) > _STRETCH_EDGES * 2
    kept, cut = np.flatnonzero(~intricate), np.flatnonzero(intricate)
    outlines = parts[cut]
    polygonal = shapely.get_dimensions(outlines) == 2
    outlines[polygonal] = shapely.boundary(outlines[polygonal])
    source, lines = single_parts(outlines)
    sizes = shapely.get_num_coordinates(lines)
    line, number = expand(-((1 - sizes) // _STRETCH_EDGES))
    stretch, position = expand(np.minimum(sizes[line] - number * _STRETCH_EDGES, _STRETCH_EDGES + 1))
    first = (np.cumsum(sizes) - sizes)[line] + number * _STRETCH_EDGES
    stretches = shapely.linestrings(shapely.get_coordinates(lines)[first[stretch] + position], indices=stretch)
    return np.r_[kept, cut[source[line]]], np.concatenate([parts[kept], stretches])


def _small_parts(geometries: Geometries, frame: Frame) -> tuple[Ints, Geometries]:
    """Single parts with few vertices, each small enough for one plane, and the index of the geometry of each."""
    owner, parts = single_parts(geometries)
    if not frame.pixels and len(parts):
        boxes = shapely.bounds(parts)
        for index in np.flatnonzero((boxes[:, 2:] - boxes[:, :2]).max(axis=1) > _PLANE_DEGREES):
            west, south, east, north = np.floor(boxes[index] / _PLANE_DEGREES).astype(int)
            corners = np.array(list(product(range(west, east + 1), range(south, north + 1)))) * _PLANE_DEGREES
            squares = shapely.box(*corners.T, *(corners + _PLANE_DEGREES).T)
            parts[index] = shapely.geometrycollections(shapely.intersection(parts[index], squares))
        cut, parts = single_parts(parts)
        owner = owner[cut]
    flat = shapely.get_dimensions(parts) < 2
    halved, polygons = subdivide(parts)
    return np.r_[owner[flat], owner[halved]], np.concatenate([parts[flat], polygons])


def _planes(geometries: Geometries, frame: Frame) -> Iterator[tuple[Plane, Ints]]:
    """Each group of neighbouring geometries, with a plane centred on it."""
    corners, located = shapely.get_coordinates(shapely.point_on_surface(geometries), return_index=True)
    squares = np.zeros_like(corners) if frame.pixels else np.floor(corners / _PLANE_DEGREES)
    for members in grouped((squares @ [1000, 1]).astype(int)):
        yield Plane.around(geometries[located[members]], frame), located[members]
