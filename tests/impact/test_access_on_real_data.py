import json
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest
import shapely
from pytest import approx

from aftermap.impact.stops import place_stops
from aftermap.layers.loading import read_event
from aftermap.layers.vocabulary import VEHICLE_ROAD_CLASSES
from tests.impact.roads import access, figures, flood, network, route


@pytest.fixture(scope="module")
def ahr(data):
    return read_event([data / "ahr-flood-2021"])


@pytest.fixture(scope="module")
def quelimane(data):
    """The network as RA2CE defines it, and where each of its published nodes lies."""
    event = read_event([data / "quelimane-flood"])
    roads = event.find("roads")
    # A line may be stored from either node, so a node is the end that all its lines share.
    streets = [
        (u, v, {drawn.coords[0], drawn.coords[-1]})
        for u, v, drawn in zip(roads.rows["u"], roads.rows["v"], shapely.line_merge(roads.geometries), strict=True)
    ]
    uses = defaultdict(Counter)
    for u, v, ends in streets:
        uses[u].update(ends)
        uses[v].update(ends)
    everywhere = Counter(end for _, _, ends in streets for end in ends)
    nodes = {node: max(ends, key=lambda end: (ends[end], -everywhere[end])) for node, ends in uses.items()}
    return network(roads, flood(depth=event.find("flood_depth")), one_way=False, closure_depth_m=0), nodes


@pytest.mark.parametrize(
    ("name", "column", "figure"), [("dry", "lengthNorm", "km_before"), ("flood", "lengthDisr", "km")]
)
@pytest.mark.slow
def test_quelimane_routes_have_their_published_lengths(data, quelimane, name, column, figure):
    net, nodes = quelimane
    published = pd.read_csv(data / "quelimane-flood" / "published" / f"routes_{name}.csv")
    ends = [(np.array([nodes[node] for node in published[side]]), 1) for side in ("o_node", "d_node")]
    split, (origins, shelters) = place_stops(net, *ends)
    cost = np.where(split.closed & (name == "flood"), np.inf, split.graph.length_m)
    trees = {shelter: split.arcs.towards([shelter], cost).cost for shelter in set(shelters.node)}
    metres = np.array([trees[shelter][origin] for origin, shelter in zip(origins.node, shelters.node, strict=True)])
    # The published lengths are sums of whole metres.
    assert metres == approx(published[column].to_numpy(), rel=0.005, abs=2)
    for row in published[::200].to_dict("records"):
        found = figures(route(net, list(nodes[row["o_node"]]), list(nodes[row["d_node"]]), preference="shortest"))
        assert found[figure] * 1000 == approx(row[column], rel=0.005, abs=2)


def test_ahr_routes_agree_with_the_reference(data, ahr):
    reference = json.loads((data / "ahr-flood-2021" / "reference.json").read_text(encoding="utf-8"))["routes"]
    net = network(ahr.find("roads"), road_classes=[name for name in VEHICLE_ROAD_CLASSES if name != "track"])
    for place in reference["to"]:
        ends = (json.loads(f"[{vertex}]") for vertex in (reference["origin_vertex"], place["vertex"]))
        found = figures(route(net, *ends, preference="shortest"))
        assert (found["km_before"], found["km"]) == approx((place["before_km"], place["after_km"]), abs=1e-4)


def test_everyone_in_the_ahr_valley_is_accounted_for(data, ahr):
    reference = json.loads((data / "ahr-flood-2021" / "reference.json").read_text(encoding="utf-8"))
    hazard = flood(flood=ahr.find("flood"), area=ahr.find("area"), not_observed=ahr.find("not_observed"))
    result = access(network(ahr.find("roads"), hazard), *map(ahr.find, ("population", "facilities", "zones")))
    table = result.fields["by_zone"].rows[["cut_off", "never_connected", "connected"]]
    assert table.to_numpy().sum() == approx(reference["people_in_aoi"], rel=1e-4)
    assert any("cut off is overstated" in warning for warning in result.warnings)
