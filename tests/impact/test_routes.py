import pytest
import shapely
from pytest import approx

from aftermap.core.errors import InputError
from tests.builders import features
from tests.impact.roads import figures, km, network, points, roads, route, water

A, B, C, D = (0, 0), (1000, 0), (0, 800), (1000, 800)


@pytest.mark.parametrize(
    ("start", "end", "reason"),
    [
        (B, A, "One-way"),
        ((600, 0), (550, 0), "One-way"),
        (A, D, "separate networks"),
        ((0, -3000), B, "start is too far"),
        (A, (9000, 0), "destination is too far"),
    ],
)
def test_no_route_is_an_answer_with_a_reason(start, end, reason):
    result = route(network(roads([A, B], [C, D], one_way=[1, 0])), start, end)
    assert (figures(result)["reachable"], figures(result)["km"], len(result.fields["line"])) == (False, None, 0)
    assert reason in figures(result)["reason"] == result.fields["km"].reason


def test_one_way_streets_run_as_marked_and_can_be_ignored():
    assert km(network(roads([A, B], one_way=[1])), A, B) == approx(1)
    assert km(network(roads([A, B], one_way=[-1])), B, A) == approx(1)
    assert km(network(roads([A, B], one_way=[1]), one_way=False), B, A) == approx(1)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"preference": "shortest"}, 1.0),
        ({"preference": "fastest"}, 1.2),
        ({"preference": "balanced"}, 1.4),
        ({"preference": "balanced", "water_risk": 0}, 1.2),
        ({"preference": "safest"}, 2.6),
        ({"preference": "safest", "when": "before"}, 1.2),
    ],
)
def test_each_preference_takes_its_own_way(options, expected):
    # Slow and wet; fast and wet; fast with 20 m of water; dry.
    ways = [A, B], *([A, (0, y), (1000, y), B] for y in (100, -200, 800))
    hazard = water((200, -50, 800, 150), (500, -250, 520, -150), depth_m=[0.05, 0.05])
    assert km(network(roads(*ways, speed_kmh=[20, 60, 60, 60]), hazard), A, B, **options) == approx(expected)


def test_the_safest_route_avoids_unobserved_ground_and_doubtful_roads():
    ways = [A, B], [A, (0, 100), (1000, 100), B], [A, C, D, B]
    hazard = water((0, -500, 10, -400), not_observed=features([shapely.box(400, -50, 700, 50)]))
    net = network(roads(*ways, grade=[None, "Possibly damaged", "No visible damage"]), hazard)
    assert figures(route(net, A, B))["km_unobserved"] == approx(0.3, rel=1e-4)
    assert km(net, A, B, preference="safest") == approx(2.6)


def test_several_ends_mean_the_nearest_that_is_reachable_and_usable():
    ends = points((450, 0), (500, 60), (0, 0), name=["Beyond", "Flooded", "Far"])
    net = network(roads([(0, 0), (1000, 0)]), water((460, 50, 540, 70), (420, -9, 430, 9)))
    found = figures(route(net, (400, 0), ends))
    assert (found["destination"], found["km"], found["km_before"]) == ("Far", approx(0.4), approx(0.05))
    assert figures(route(net, (600, 0), ends))["destination"] == "Beyond"
    assert figures(route(net, (600, 0), ends, close_destinations=False))["destination"] == "Flooded"


def test_the_line_is_drawn_from_start_to_end():
    start, end = points((900, 0)), points((0, 300))
    (drawn,) = route(network(roads([A, B], [C, A])), start, end).fields["line"].geometries[0].geoms
    assert drawn.coords[0] == approx(start.geometries[0].coords[0], abs=1e-7)
    assert drawn.coords[-1] == approx(end.geometries[0].coords[0], abs=1e-7)


def test_a_route_to_where_it_starts_has_no_length():
    assert km(network(roads([A, B])), (300, 10), (300, -10)) == 0


def test_a_start_must_be_one_place_in_degrees():
    net = network(roads([A, B]))
    with pytest.raises(InputError, match="starts at one place"):
        route(net, points(A, B), B)
    with pytest.raises(InputError, match="longitude, latitude"):
        route(net, [500_000, 4_000_000], B)
