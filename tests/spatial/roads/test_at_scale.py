"""The array methods for large inputs, against shapely, scipy and pyproj."""

import numpy as np
import pyproj
import pytest
import shapely
from scipy.sparse.csgraph import dijkstra

from aftermap.grid.frames import Frame
from aftermap.spatial.geodesics import geodesic_lengths
from aftermap.spatial.roads import borders, buckets, sweeping
from aftermap.spatial.roads.graph import Graph
from aftermap.spatial.roads.overlay import Ranked, overlay, ranks_at
from aftermap.spatial.roads.paths import Arcs
from aftermap.spatial.roads.positions import Positions, after_cuts
from aftermap.spatial.roads.snapping import SegmentIndex
from aftermap.spatial.roads.waves import spread
from aftermap.spatial.segments import Segments, segments_of


@pytest.fixture(params=["on a grid", "too uneven for a grid"])
def small_blocks(request, monkeypatch):
    monkeypatch.setattr(buckets, "BLOCK", 150)
    if request.param != "on a grid":
        monkeypatch.setattr(borders, "_PAIRS_EACH", 0)
        monkeypatch.setattr(sweeping, "_PAIRS_EACH", 0)


def scattered_lines(random, count):
    start = random.uniform(0, 100, (count, 2))
    return shapely.linestrings(np.stack([start, start + random.normal(size=(count, 2)) ** 3 * 3], axis=1))


def overlapping_polygons(random):
    corners = random.integers(0, 95, (60, 2))
    discs = shapely.buffer(shapely.points(random.uniform(0, 100, (20, 2))), 9)
    rings = shapely.difference(discs, shapely.buffer(discs, -4))
    return np.concatenate([shapely.box(*corners.T, *(corners + random.integers(1, 9, (60, 2))).T), rings])


def test_length_in_each_rank_is_that_of_shapelys_overlay(small_blocks):
    random = np.random.default_rng(0)
    lines, polygons, ranks = scattered_lines(random, 400), overlapping_polygons(random), random.integers(1, 3, 80)
    parts, (sides,) = overlay(segments_of(lines), [Ranked(polygons, ranks, 0)])
    for rank in (1, 2):
        inside = np.hypot(*(parts.end - parts.start).T) * (sides.max(axis=0) >= rank)
        expected = shapely.length(shapely.intersection(lines, shapely.union_all(polygons[ranks >= rank])))
        assert np.bincount(parts.line, inside) == pytest.approx(expected, abs=1e-6)
    assert (parts.breaks() == (np.diff(parts.line) > 0)).all()


def test_points_on_edges_and_corners_are_in_the_polygon(small_blocks):
    random = np.random.default_rng(1)
    polygons, ranks = overlapping_polygons(random), random.integers(1, 9, 80)
    points = np.concatenate([random.integers(-5, 105, (900, 2)), random.uniform(0, 100, (900, 2))])
    expected = (shapely.intersects(polygons, shapely.points(points)[:, None]) * ranks).max(axis=1)
    assert ranks_at(points, [Ranked(polygons, ranks, 0)])[0].tolist() == expected.tolist()


@pytest.mark.parametrize(("line_count", "point_count"), [(400, 500), (20, 2500), (2500, 20)])
def test_the_nearest_segment_is_found_however_many_there_are(small_blocks, line_count, point_count):
    random = np.random.default_rng(2)
    lines, points = scattered_lines(random, line_count), random.uniform(-10, 110, (point_count, 2))
    apart = shapely.distance(shapely.points(points)[:, None], lines)
    index = SegmentIndex(segments_of(lines), Frame(True, 1.0))
    least = apart.min(axis=1)
    assert index.nearest(points, 4).distance_m == pytest.approx(np.where(least <= 4, least, np.inf), abs=2e-4)
    point, snaps = index.near(points, 1)
    assert sorted(zip(point, snaps.segment, strict=True)) == list(zip(*np.nonzero(apart <= 1), strict=True))


def test_waves_find_scipys_costs_and_paths_that_add_up_to_them():
    random, count = np.random.default_rng(3), 40_000
    tail, head = random.integers(0, count, (2, 90_000))
    cost = np.select(
        [random.random(90_000) < 0.05, random.random(90_000) < 0.1], [0, np.inf], random.integers(1, 9, 90_000)
    )
    arcs, ends = Arcs.of(tail, head, random.integers(-1, 2, 90_000), count), np.arange(200)
    assert spread(arcs.starts, arcs.origin, cost[arcs.edge], ends) is not None
    paths, expected = arcs.towards(ends, cost), dijkstra(arcs.reversed_matrix(cost), indices=ends, min_only=True)
    reached = np.isfinite(expected)
    assert np.array_equal(paths.cost, expected)
    assert np.array_equal(paths.total(cost)[reached], expected[reached])
    assert np.array_equal(np.isin(paths.destination, ends), reached)
    assert np.array_equal(arcs.reaching(ends, np.isfinite(cost)), reached)


def test_one_long_road_is_left_to_the_heap():
    nodes = np.arange(40_000)
    arcs, cost = Arcs.of(nodes[:-1], nodes[1:], np.zeros(39_999), 40_000), np.ones(39_999)
    assert spread(arcs.starts, arcs.origin, cost[arcs.edge], nodes[:1]) is None
    assert np.array_equal(arcs.towards(nodes[:1], cost).cost, nodes)


@pytest.mark.parametrize("seed", range(4))
def test_a_place_along_an_edge_fares_as_a_node_there_would(seed):
    random = np.random.default_rng(seed)
    tail, head, direction = *random.integers(0, 30, (2, 60)), random.integers(-1, 2, 60)
    graph = Graph(Segments(np.arange(60), *random.random((2, 60, 2))), tail, head, random.uniform(5, 50, 60), 30)
    pace = np.where(random.random(60) < 0.2, np.inf, 1)
    edge, fraction = random.integers(0, 60, 400), random.integers(0, 6, 400) / 5

    def paths_after(cuts):
        split, parent, nodes = graph.split(edge[cuts], fraction[cuts])
        arcs = Arcs.of(split.tail, split.head, direction[parent], split.node_count)
        return split, parent, nodes, arcs.towards(nodes[:12], split.length_m * pace[parent])

    *_, nodes, plain = paths_after(slice(None))
    split, parent, ends, paths = paths_after(slice(12))
    places = Positions.on(split, *after_cuts(edge, fraction, edge[:12], fraction[:12], 60), direction[parent])
    leaving, is_open = places.departures(paths), np.isfinite(pace[parent])
    assert leaving.cost == pytest.approx(plain.cost[nodes])
    assert places.total(leaving, paths, split.length_m)[leaving.possible] == pytest.approx(
        leaving.cost[leaving.possible]
    )
    assert (places.reaching(paths.arcs.reaching(ends, is_open), is_open) == np.isfinite(plain.cost[nodes])).all()


def test_short_and_long_lines_have_pyprojs_lengths():
    random, geod = np.random.default_rng(4), pyproj.Geod(ellps="WGS84")
    start = random.uniform([-180, -89.9], [180, 89.9], (20_000, 2))
    end = start + random.uniform(-0.012, 0.012, (20_000, 2))
    assert np.abs(geodesic_lengths(geod, start, end) - geod.inv(*start.T, *end.T)[2]).max() < 1e-7
