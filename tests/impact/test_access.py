from dataclasses import replace

import geopandas
import networkx
import numpy as np
import pytest
import shapely
from pytest import approx

from aftermap.core.errors import InputError, NotApplicableError
from aftermap.impact.access import ACCESS
from aftermap.plans import codec
from aftermap.tools import access as tools
from tests.builders import METRES, features, line, raster
from tests.impact.roads import access, figures, flood, network, points, roads, route, water

CLINIC = points((0, 20), role="facilities", name=["Clinic"], kind=["clinic"])
HOMES = points(
    (300, 30), (900, 30), (500, 990), (500, -5000), None, role="population", people=[1.0, 20, 300, 4000, 50000]
)
ZONES = features([shapely.box(0, -100, 600, 100), shapely.box(600, -100, 1000, 100)], name=["West", "East"])


@pytest.fixture(scope="module")
def valley():
    return network(roads([(0, 0), (1000, 0)], [(0, 1000), (1000, 1000)]), water((600, -50, 700, 50)))


def test_cut_off_is_told_from_never_connected(valley):
    result = access(valley, HOMES, CLINIC, ZONES)
    assert [figures(result)[name] for name in (*ACCESS, "total")] == [1, 20, 54300, 54321]
    rows = result.fields["rows"].rows.set_index("people")
    assert rows.loc[1, ["destination", "km", "minutes", "extra_minutes"]].tolist() == [
        "Clinic",
        approx(0.3, abs=1e-5),
        approx(0.6, abs=1e-5),
        0,
    ]
    assert rows.loc[20, ["km_before", "km"]].tolist() == approx([0.9, np.nan], abs=1e-5, nan_ok=True)
    assert result.fields["by_zone"].rows[["name", *ACCESS]].to_numpy().tolist() == [
        ["West", 1, 0, 0],
        ["East", 0, 20, 0],
        ["outside any zone", 0, 0, 4300],
        ["without a location", 0, 0, 50000],
    ]
    assert result.fields["by_destination"].records() == [
        {"destination": "Clinic", "usable": True, "served_before": 21, "served": 1}
    ]
    assert any("from any road" in warning for warning in result.warnings)


def test_features_are_counted_and_keep_their_people(valley):
    result = access(valley, points((300, 0), (900, 0), (950, 0), role="places", people=[5, 6, 7]), CLINIC)
    assert (result.fields["cut_off"].value, result.fields["cut_off"].unit) == (2, "places")
    assert result.fields["rows"].rows["people"].tolist() == [5, 6, 7]


def test_a_house_takes_its_street_and_not_the_motorway_behind_it():
    layer = roads([(0, 0), (1000, 0)], [(0, 100), (1000, 100)], road_class=["residential", "motorway"])
    rows = access(network(layer), points((500, 90), (500, 100)), CLINIC).fields["rows"].rows
    assert rows["access"].tolist() == ["connected", "never_connected"]


@pytest.mark.parametrize("broken", [{"depth": 0.5, "grade": None}, {"depth": 0.2, "grade": "Destroyed"}])
def test_a_flooded_or_destroyed_destination_is_out_of_use(broken):
    net = network(roads([(0, 0), (1000, 0)]), water((-10, 10, 10, 30), depth_m=[broken["depth"]]))
    clinic, home = points((0, 20), grade=[broken["grade"]]), points((500, 0))
    result = access(net, home, clinic)
    assert figures(result)["cut_off"] == 1
    assert any("no destination is usable" in warning for warning in result.warnings)
    assert figures(access(net, home, clinic, close_destinations=False))["cut_off"] == 0


def test_reliance_on_unobserved_ground_and_unverified_bridges_is_counted():
    layer = roads([(0, 0), (600, 0)], [(600, 0), (700, 0)], [(700, 0), (1000, 0)], bridge=[False, True, False])
    hazard = water((610, -50, 690, 50), not_observed=features([shapely.box(100, -50, 200, 50)]))
    found = figures(access(network(layer, hazard), HOMES, CLINIC))
    assert (found["connected"], found["relying_on_unobserved"], found["relying_on_bridges"]) == (321, 321, 20)


def test_doubtful_destinations_and_clipped_roads_are_warned_of():
    area = features([shapely.box(0, -500, 4000, 500)])
    net = network(roads([(0, 0), (4000, 0)], [(0, 300), (50, 300)]), water((600, -50, 700, 50), area=area))
    clinics = points((0, 0), (20, 310), (0, 3000), name=["Good", "Stranded", "Remote"])
    text = " ".join(access(net, HOMES, clinics).warnings)
    assert "joins no other, so that almost nobody reaches them: 1 of 3 (Stranded)" in text
    assert "no road within 500 m: 1 of 3 (Remote)" in text
    assert "cut off is overstated" in text


def test_nothing_to_work_on_is_never_a_zero(valley):
    with pytest.raises(NotApplicableError, match="Its kinds are clinic"):
        access(valley, HOMES, CLINIC, kinds=["hospital"])
    with pytest.raises(NotApplicableError, match="destination_snap_m"):
        access(valley, HOMES, points((0, 3000)))
    elsewhere = points((200_000, 0))
    for layers in ((elsewhere, CLINIC), (HOMES, elsewhere), (HOMES, CLINIC, features([shapely.box(9e4, 0, 1e5, 9)]))):
        with pytest.raises(InputError, match="does not overlap") as caught:
            access(valley, *layers)
        assert not isinstance(caught.value, NotApplicableError)


def random_town(seed):
    """Streets between the jittered corners of a grid, some missing and some one-way."""
    random = np.random.default_rng(seed)
    corners = {(i, j): tuple(np.array([i, j]) * 150 + random.uniform(-40, 40, 2)) for i in range(8) for j in range(8)}
    links = [(corners[a], corners[b]) for a, b in networkx.grid_2d_graph(8, 8).edges if random.random() < 0.8]
    columns = {
        "one_way": random.choice([0, 0, 0, 1, -1], len(links)),
        "speed_kmh": random.uniform(10, 60, len(links)),
    }
    ponds = [shapely.Point(random.uniform(0, 1000, 2)).buffer(90) for _ in range(5)]
    return links, columns, ponds, sorted({corner for link in links for corner in link})


@pytest.mark.parametrize("seed", range(4))
def test_random_towns_agree_with_networkx(seed):
    links, columns, ponds, corners = random_town(seed)
    before, now = networkx.DiGraph(), networkx.DiGraph()
    now.add_nodes_from(corners)
    for (a, b), way, speed in zip(links, *columns.values(), strict=True):
        minutes = line(a, b).length / speed * 0.06
        backwards = [(b, a, minutes)] * int(way >= 0) + [(a, b, minutes)] * int(way <= 0)
        before.add_weighted_edges_from(backwards)
        now.add_weighted_edges_from([] if line(a, b).intersects(ponds).any() else backwards)
    shelters = corners[::25]
    net = network(roads(*links, **columns), flood(flood=features(ponds)))
    rows = access(net, points(*corners), points(*shelters), close_destinations=False).fields["rows"].rows
    for column, graph in (("minutes_before", before), ("minutes", now)):
        expected = networkx.multi_source_dijkstra_path_length(graph, set(shelters))
        assert rows[column].tolist() == approx([expected.get(c, np.nan) for c in corners], rel=1e-5, nan_ok=True)


@pytest.mark.parametrize("seed", range(2))
def test_people_are_conserved_and_the_crs_makes_no_difference(tmp_path, seed):
    links, columns, ponds, corners = random_town(seed)
    people = np.random.default_rng(seed).uniform(0, 9, (11, 11))
    population = raster(tmp_path / "people.tif", people, north=1100, role="population")
    halves = [shapely.box(0, 0, 333, 777), shapely.Point(600, 500).buffer(400)]
    results = []
    for crs in (METRES, "EPSG:4326", "EPSG:3857", "EPSG:32632"):

        def layer(shapes, crs=crs, **own):
            return features(geopandas.GeoSeries(shapes, crs=METRES).to_crs(crs), crs=crs, **own)

        net = network(layer([line(*link) for link in links], **columns), flood(flood=layer(ponds)))
        result = access(net, population, layer(shapely.points(corners[::25])), layer(halves))
        totals = [figures(result)[name] for name in ACCESS]
        assert sum(totals) == approx(people.sum()) == figures(result)["total"]
        assert result.fields["by_zone"].rows[list(ACCESS)].sum().tolist() == approx(totals)
        assert result.fields["by_destination"].rows["served"].sum() == approx(figures(result)["connected"])
        rows = result.fields["rows"].rows
        results.append([*totals, (rows["minutes"] * rows["people"]).sum()])
    assert results[0][1] > 0
    assert results[1:] == [approx(results[0], rel=1e-4)] * 3


def assert_foreseen(foreseen, record):
    assert set(foreseen.fields) == set(record.fields)
    for name, card in record.card().fields.items():
        # An empty layer has no geometry to tell its type by.
        geometry = (
            card.geometry if card.kind == "features" and len(record.fields[name]) else foreseen.fields[name].geometry
        )
        assert replace(card, name="", labels=None, geometry=geometry) == foreseen.fields[name], name


@pytest.mark.parametrize("zones", [None, ZONES])
@pytest.mark.parametrize("origins", [HOMES, points((5, 5), role="places", name=["A"], kind=["town"], people=[3])])
def test_access_gives_what_was_foreseen(valley, origins, zones):
    foreseen = tools.access.foresee(network=valley.card(), origins=origins.card(), zones=zones and zones.card())
    assert_foreseen(foreseen, access(valley, origins, CLINIC, zones))


@pytest.mark.parametrize("start", [(300, 0), (900, 0)])
def test_a_route_gives_what_was_foreseen(valley, start):
    assert_foreseen(tools.route.foresee(network=valley.card()), route(valley, start, CLINIC))


def test_a_network_from_the_cache_gives_the_same_answer(valley, tmp_path):
    with (tmp_path / "network").open("wb") as stream:
        codec.save(valley, stream)
    stored = codec.load(tmp_path / "network")
    assert access(stored, HOMES, CLINIC, ZONES).summary() == access(valley, HOMES, CLINIC, ZONES).summary()
