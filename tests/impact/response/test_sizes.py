from types import SimpleNamespace

import numpy as np
import pytest

from aftermap.core.errors import InputError
from aftermap.impact.response import reconnection, travel
from aftermap.spatial.roads.paths import Arcs


def one_way_road(count):
    nodes = np.arange(count)
    arcs = Arcs.of(nodes[:-1], nodes[1:], np.ones(count - 1), count)
    return SimpleNamespace(title="roads", arcs=arcs, graph=SimpleNamespace(node_count=count)), np.ones(count - 1)


def test_a_few_origins_search_towards_many_sites_and_keep_to_one_way_streets(monkeypatch):
    monkeypatch.setattr(travel, "_TIMES_AT_ONCE", 10)
    times = travel.times_to(*one_way_road(10), ends=np.array([1, 4, 9]), starts=np.array([0, 3]))
    assert times.tolist() == [[1, np.inf], [4, 1], [9, 6]]


@pytest.mark.parametrize(("ends", "starts", "words"), [(200, 300_000, "50,000,000 pairs"), (4000, 4000, "searches")])
def test_too_large_a_table_of_times_is_refused_with_the_limit(ends, starts, words):
    with pytest.raises(InputError, match=words):
        travel.times_to(*one_way_road(300_000), ends=np.arange(ends), starts=np.arange(starts))


def test_too_many_ways_to_reconnect_are_refused(monkeypatch):
    monkeypatch.setattr(reconnection, "_MOST_OPTIONS_SOLVED", 2)
    closures = reconnection.Closures(4, np.arange(1, 4), np.zeros(3, dtype=int), np.arange(3), 0)
    with pytest.raises(InputError, match=r"3 ways.*k=1"):
        reconnection.best_repairs(closures, np.ones(4), 2)
