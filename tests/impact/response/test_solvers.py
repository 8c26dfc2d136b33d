"""Each optimiser against brute force, on small seeded cases."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from pytest import approx

from aftermap.impact.response import location, solving
from aftermap.impact.response.location import least_travel, most_covered
from aftermap.impact.response.reconnection import OPEN, Closures, best_repairs, fewest_repairs, single_gains
from aftermap.impact.response.supplies import share_out
from aftermap.impact.response.transport import assign

REPAIRS = 7


def costs(rng, shape, missing=0.3):
    return np.where(rng.random(shape) < missing, np.inf, rng.integers(0, 30, shape))


def subsets(count, most):
    return [list(each) for size in range(most + 1) for each in combinations(range(count), size)]


@pytest.mark.parametrize("seed", range(30))
def test_assignment_places_the_most_at_the_least_cost(seed):
    rng = np.random.default_rng(seed)
    people, capacity, cost = rng.integers(0, 3, 4), rng.integers(0, 3, 3), costs(rng, (4, 3))
    persons, best = np.repeat(np.arange(4), people), (0, 0)
    for choice in product(*([-1, *np.flatnonzero(np.isfinite(cost[home]))] for home in persons)):
        if all(choice.count(shelter) <= capacity[shelter] for shelter in range(3)):
            trips = [cost[home, shelter] for home, shelter in zip(persons, choice, strict=True) if shelter >= 0]
            best = min(best, (-len(trips), sum(trips)))
    origin, shelter, sent, proof = assign(people.astype(float), capacity.astype(float), cost)
    assert (-sent.sum(), sent @ cost[origin, shelter]) == approx(best)
    assert proof.optimal and sent == approx(np.round(sent))


def test_a_large_assignment_is_called_a_heuristic_and_still_places_the_most():
    rng = np.random.default_rng(0)
    people, capacity, cost = rng.random(300) * 5, np.array([50.0, 400, 90]), costs(rng, (300, 3))
    origin, shelter, sent, proof = assign(people, capacity, cost, most_pairs=100)
    assert sent.sum() == approx(assign(people, capacity, cost)[2].sum())
    assert (np.bincount(shelter, sent) <= capacity + 1e-6).all()
    assert (np.bincount(origin, sent, 300) <= people + 1e-6).all() and np.isfinite(cost[origin, shelter]).all()
    assert "heuristic" in proof.words("It", "grouped")


def random_roads(rng, nodes=12):
    """Some are one-way, and one repair reopens several. Nodes 0 and 1 are the goals."""
    arcs = []
    for _ in range(19):
        u, v, repair = *rng.integers(0, nodes, 2), rng.integers(REPAIRS) if rng.random() < 0.8 else OPEN
        arcs += [(u, v, repair), (v, u, repair)][: rng.integers(1, 3)]

    def connected(repairs):
        graph = nx.DiGraph([(0, "goal"), (1, "goal"), *((u, v) for u, v, r in arcs if r == OPEN or r in repairs)])
        return nx.ancestors(graph, "goal")

    return *Closures.of(*np.array(arcs).T, np.array([0, 1]), nodes), connected


@pytest.mark.parametrize("seed", range(25))
def test_fewest_repairs(seed):
    rng = np.random.default_rng(seed)
    (closures, part, connected), size = random_roads(rng), rng.random(REPAIRS) * 100
    outcomes = [(each, connected(each)) for each in subsets(REPAIRS, REPAIRS)]
    for node in range(2, 8):
        found, proof = fewest_repairs(closures, part[node], size)
        best = min(((len(each), size[each].sum()) for each, reached in outcomes if node in reached), default=None)
        assert proof.optimal and (found is None) == (best is None)
        assert found is None or ((len(found), size[found].sum()) == approx(best) and node in connected(found))


@pytest.mark.parametrize("seed", range(25))
def test_best_repairs(seed):
    rng = np.random.default_rng(seed)
    (closures, part, connected), people = random_roads(rng), rng.integers(0, 50, 12)

    def gain(repairs):
        return sum(people[node] for node in connected(repairs) - connected([]))

    weight = np.bincount(part, people, closures.node_count)
    assert single_gains(closures, weight, REPAIRS) == approx([gain([each]) for each in range(REPAIRS)])
    for k in (1, 2, 3):
        found, proof = best_repairs(closures, weight, k)
        assert proof.optimal and len(found) <= k and gain(found) == max(map(gain, subsets(REPAIRS, k)))
        assert all(gain(found[found != each]) < gain(found) for each in found)


def test_repairs_are_called_a_heuristic_when_options_were_dropped():
    arcs = np.array([(1, 0, 0), (1, 0, 1), (2, 1, 2), (2, 1, 3)])
    closures, part = Closures.of(*arcs.T, np.array([0]), 3)
    found, proof = best_repairs(closures, np.bincount(part, [0, 0, 5]), 2, most_options=2)
    assert len(found) == 2 and not proof.optimal


@pytest.mark.parametrize("swaps", [True, False])
@pytest.mark.parametrize("seed", range(20))
def test_siting(seed, swaps, monkeypatch):
    if not swaps:  # They find most small optima, which would leave the integer programs untested.
        monkeypatch.setattr(location, "_greedy", lambda *_: np.empty(0, dtype=int))
    rng = np.random.default_rng(seed)
    cost, present, weight = costs(rng, (8, 20), 0.6), costs(rng, 20, 0.7), rng.integers(0, 9, 20).astype(float)

    def times(sites):
        return np.vstack([present, cost[sites]]).min(axis=0)

    def covered(sites):
        return weight[times(sites) <= 12].sum()

    def travel(sites):
        lost = np.isinf(times(sites))
        return weight[lost].sum(), weight[~lost] @ times(sites)[~lost]

    for k in (1, 2, 3)[not swaps :]:
        (cover, first), (median, second) = (
            most_covered(cost, present, weight, k, 12),
            least_travel(cost, present, weight, k),
        )
        assert first.optimal and second.optimal and max(len(cover), len(median)) <= k
        assert covered(cover) == max(map(covered, subsets(8, k)))
        assert travel(median) == min(map(travel, subsets(8, k)))


def test_a_search_that_is_stopped_gives_its_gap(monkeypatch):
    monkeypatch.setattr(solving, "NODE_LIMIT", 1)
    rng = np.random.default_rng(1)
    sizes = rng.integers(1, 100, (6, 40))
    found, proof = solving.minimise(-sizes.sum(axis=0) - rng.random(40), sizes, 0, sizes.sum(axis=1) // 2, binary=40)
    assert found is not None and not proof.optimal and 0 < proof.gap < 0.2
    assert "gap is at most" in proof.words("It", "")


@pytest.mark.parametrize("method", ["proportional", "equal", "priority"])
def test_a_supply_is_conserved_in_whole_units(method):
    rng = np.random.default_rng(0)
    for _ in range(200):
        need, supply, minimum = rng.integers(0, 20, 6).astype(float), rng.integers(0, 90), rng.integers(0, 4)
        given = share_out(need, supply, method, minimum=minimum)
        assert given.sum() == min(supply, need.sum()) and (given % 1 == 0).all()
        assert ((given >= 0) & (given <= need)).all()
        assert supply < 6 * minimum or (given >= np.minimum(need, minimum)).all()
