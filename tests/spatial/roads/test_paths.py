import networkx
import numpy as np
import pytest

from aftermap.spatial.roads.paths import Arcs


def towards(edges, nodes, *, count=3):
    tail, head, direction, cost = np.array(edges, dtype=float).T
    return Arcs.of(tail.astype(int), head.astype(int), direction, count).towards(np.array(nodes, dtype=int), cost)


def test_parallel_edges_keep_the_least_and_are_not_added_up():
    paths = towards([(0, 1, 0, 5), (0, 1, 0, 3), (1, 0, 0, 4)], [1])
    assert paths.cost[0] == 3
    assert paths.walk(0)[0].tolist() == [1]


def test_a_closed_edge_is_no_edge_and_a_free_edge_is_one():
    assert towards([(0, 1, 0, np.inf), (1, 2, 0, 0)], [2]).cost.tolist() == [np.inf, 0, 0]


def test_a_closed_edge_leaves_its_parallel_open():
    assert towards([(0, 1, 0, np.inf), (0, 1, 0, 7)], [1]).cost[0] == 7


def test_no_destination_or_no_open_edge_reaches_nothing():
    assert np.isnan(towards([(0, 1, 0, 1)], []).total(np.ones(1))).all()
    assert towards([(0, 1, 0, np.inf)], [1]).destination.tolist() == [-1, 1, -1]


@pytest.mark.parametrize("seed", range(8))
def test_random_networks_agree_with_networkx(seed):
    random = np.random.default_rng(seed)
    tail, head = random.integers(0, 60, (2, 130))
    direction = random.integers(-1, 2, 130)
    cost = np.select([random.random(130) < 0.1, random.random(130) < 0.1], [0, np.inf], random.random(130))
    shelters = random.choice(60, 3, replace=False)
    backwards = networkx.MultiDiGraph()
    backwards.add_nodes_from(range(60))
    for a, b, way, weight in zip(tail, head, direction, cost, strict=True):
        if np.isfinite(weight):
            backwards.add_weighted_edges_from([(b, a, weight)] * int(way >= 0) + [(a, b, weight)] * int(way <= 0))
    expected = networkx.multi_source_dijkstra_path_length(backwards, set(shelters))

    paths = Arcs.of(tail, head, direction, 60).towards(shelters, cost)
    assert paths.cost == pytest.approx([expected.get(node, np.inf) for node in range(60)])
    assert paths.total(cost) == pytest.approx([expected.get(node, np.nan) for node in range(60)], nan_ok=True)
    assert [cost[paths.walk(node)[0]].sum() for node in expected] == pytest.approx(list(expected.values()))
