from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from pytest import approx

from aftermap.core.errors import InputError, NotApplicableError
from aftermap.grid.frames import Frame
from aftermap.impact.conditions import speed_in_water
from aftermap.layers.table import Features
from tests.builders import METRES, features, line, raster
from tests.impact.roads import figures, flood, km, network, roads, route, water

STRAIGHT = [(0, 0), (1000, 0)]
CROSS = [(-500, 0), (400, 0)], [(0, -300), (0, 400)]


def test_the_depth_speed_curve_gives_its_check_values_and_never_climbs():
    assert speed_in_water(np.array([0.1, 0.2])) == approx([40.7, 12.4], abs=0.05)
    assert (np.diff(speed_in_water(np.linspace(0, 2, 100))) <= 0).all()


@pytest.mark.parametrize(
    ("depth_m", "own_kmh", "options", "kmh"),
    [(0.1, 60, {}, 40.6548), (0.05, 70, {}, 61.5498), (0.1, 30, {}, 30), (0.8, 60, {"closure_depth_m": 1}, 2.0286)],
)
def test_shallow_water_slows_a_road_whatever_counts_as_flooded(depth_m, own_kmh, options, kmh):
    hazard = water((200, -50, 700, 50), depth_m=[depth_m])
    found = figures(route(network(roads(STRAIGHT, speed_kmh=[own_kmh]), hazard, **options), *STRAIGHT))
    assert found["minutes"] == approx(30 / own_kmh + 30 / kmh, rel=1e-3)
    assert (found["minutes_before"], found["km_in_water"]) == approx((60 / own_kmh, 0.5), rel=1e-4)


@pytest.mark.parametrize(("depth", "limit", "is_open"), [(0.3, 0.3, 0), (0.7, 0.7, 0), (0.29, 0.3, 1), (0, 0, 1)])
def test_a_stored_depth_equal_to_the_limit_closes(tmp_path, depth, limit, is_open):
    hazard = flood(depth=raster(tmp_path / "d.tif", [[0, depth, 0]], north=50))
    assert (km(network(roads([(0, 0), (300, 0)]), hazard, closure_depth_m=limit), (0, 0), (300, 0)) is None) != is_open


@pytest.mark.parametrize("degrees", [False, True])
@pytest.mark.parametrize("approach", [0, 0.5])
def test_a_bridge_over_a_deep_river_is_open_and_unverified_until_its_approach_floods(tmp_path, degrees, approach):
    # On the equator, 100 m is this many degrees.
    step, crs = (100 / 111319.49, "EPSG:4326") if degrees else (100, METRES)
    links = [[(i * step, 0), ((i + 1) * step, 0)] for i in range(3)]
    depth = raster(tmp_path / "d.tif", [[approach, 3, 0]], cell=step, north=step / 2, crs=crs)
    net = network(roads(*links, crs=crs, bridge=[False, True, False], name=["a", "Ponte", "c"]), flood(depth=depth))
    start, end = (features([shapely.Point(x, 0)], crs=crs) for x in (0, 3 * step))
    found = figures(route(net, start, end))
    assert net.unverified_bridges().records() == [
        {"name": "Ponte", "road_class": "unclassed", "length_km": approx(0.1)}
    ]
    assert net.closed_roads().rows["length_km"].sum() == approx(0.1 if approach else 0)
    if approach:
        assert (found["reachable"], found["km"], found["km_before"]) == (False, None, approx(0.3))
        assert "100 m by water" in found["reason"]
    else:
        assert (found["km"], found["km_in_water"], found["unverified_bridges"]) == (approx(0.3), 0, 1)


def test_only_the_wet_part_of_a_line_closes_and_water_outside_the_area_counts():
    area = features([shapely.box(0, -100, 450, 100)])
    net = network(roads(STRAIGHT), water((400, 60, 420, 90), (600, -50, 700, 50), area=area))
    assert km(net, (590, 20), (0, 0)) == approx(0.59)
    assert km(net, (710, 20), (0, 0)) is None
    assert net.closed_roads().rows[["cause", "length_km"]].to_numpy().tolist() == [["water", approx(0.1, rel=1e-4)]]


def test_water_of_unknown_depth_closes_beside_water_that_is_shallow():
    depth = features([shapely.box(100, -50, 200, 50)], depth_m=[0.2])
    net = network(roads(STRAIGHT), water((100, -50, 300, 50), depth=depth))
    assert (net.summary()["km_closed"], net.summary()["km_in_shallow_water"]) == approx((0.1, 0.1), rel=1e-4)


def test_another_hazard_closes_bridges_too():
    slide = replace(water((400, -50, 500, 50)), hazard="landslide")
    assert "by the landslide" in figures(route(network(roads(STRAIGHT, bridge=[True]), slide), *STRAIGHT))["reason"]


def test_a_road_over_permanent_water_is_an_unverified_bridge():
    river = features([shapely.box(400, -50, 500, 50)])
    hazard = water((400, -50, 500, 50), (0, 200, 50, 300), depth_m=[3, 3], permanent_water=river)
    found = figures(route(network(roads(STRAIGHT), hazard), *STRAIGHT))
    assert (found["km"], found["unverified_bridges"]) == (approx(1), 1)


@pytest.mark.parametrize(
    ("road", "bridge", "is_open"),
    [(None, "Possibly damaged", True), ("No visible damage", "Destroyed", False), ("Damaged", None, False)],
)
def test_a_bridge_drawn_on_top_of_its_road_decides_for_both(road, bridge, is_open):
    layer = roads(
        STRAIGHT,
        [(610, 0.3), (390, 0.3)],
        road_class=["primary", "unclassed"],
        bridge=[False, True],
        grade=[road, bridge],
    )
    net = network(layer, water((400, -50, 600, 50)))
    assert km(net, *STRAIGHT) == (approx(1) if is_open else None)
    assert net.summary()["km"] == approx(1)


def test_the_bridge_of_a_railway_carries_no_cars():
    lines = [(0, 0), (100, 0)], [(100, 0), (200, 0)], [(100, 0), (200, 0)], [(200, 0), (300, 0)]
    layer = roads(*lines, road_class=["primary", "railway", "unclassed", "primary"], bridge=[0, 0, 1, 0])
    assert km(network(layer), (0, 0), (300, 0)) is None


@pytest.mark.parametrize(("gap", "expected"), [(0, 0.63), (3, 0.63), (-2, 0.63), (8, None)])
def test_a_loose_end_joins_the_road_it_stops_at(gap, expected):
    net = network(roads(STRAIGHT, [(430, 200), (430, gap)]))
    assert km(net, (430, 200), (0, 0)) == (expected and approx(expected, abs=1e-5))


def test_a_small_gap_is_bridged_once_and_a_loop_closes_on_itself():
    assert network(roads([(0, 0), (100, 0)], [(103, 0), (200, 0)])).summary()["km"] == approx(0.2)
    loop = roads([(0, 0), (200, 0), (200, 100), (100, 100), (100, 2)])
    assert km(network(loop), (100, 50), (0, 0)) == approx(0.15, abs=1e-5)


@pytest.mark.parametrize("deck", ["bridge", "tunnel"])
def test_bridges_and_tunnels_join_at_their_ends_only(deck):
    marked = {deck: [True, False]}
    assert km(network(roads(STRAIGHT, [(430, 200), (430, 1)], **marked)), (430, 200), (0, 0)) is None
    assert km(network(roads(STRAIGHT, [(1200, 0), (1002, 0)], **marked)), (1200, 0), (0, 0)) == approx(1.2)
    # Reprojection gives both of these a vertex where they cross.
    over = roads([(-500, 0), (500, 0)], [(0, -500), (0, 500)], **marked)
    assert km(network(over, road_crossings="junction"), (-500, 0), (0, 500)) is None


def test_crossing_lines_meet_unless_the_layer_draws_its_junctions():
    noded = *CROSS, [(400, 0), (400, 50)], [(400, 0), (400, -50)]
    assert km(network(roads(*CROSS)), (-500, 0), (0, 400)) == approx(0.9)
    assert km(network(roads(*CROSS), road_crossings="overpass"), (-500, 0), (0, 400)) is None
    assert km(network(roads(*noded)), (-500, 0), (0, 400)) is None
    assert km(network(roads(*noded), road_crossings="junction"), (-500, 0), (0, 400)) == approx(0.9)


def test_repeated_vertices_copies_and_rows_without_a_line_do_no_harm():
    lines = [line((0, 0), (0, 0), (100, 0)), line((100, 0), (0, 0)), line((100, 0), (100, 0)), None]
    found = figures(route(network(features(lines, speed_kmh=[10, 60, 5, 5])), (0, 0), (100, 0)))
    assert (found["km"], found["minutes"]) == approx((0.1, 0.1))


def test_a_road_cut_at_the_antimeridian_still_connects():
    net = network(roads([(179.99, 0), (-179.99, 0.0001)], crs="EPSG:4326"), road_snap_m=0)
    assert km(net, [179.99, 0], [-179.99, 0.0001]) == approx(2.2264, abs=1e-3)


def test_a_pixel_frame_is_measured_by_its_pixel_size():
    rows = pd.DataFrame({"geometry": [line((0, 0), (30, 0)), line((10, 0.5), (10, 40))]})
    assert km(network(Features(rows=rows, frame=Frame(True, 2.0))), [0, 0], [10, 40]) == approx(0.1)
    with pytest.raises(InputError, match="no pixel size"):
        network(Features(rows=rows, frame=Frame(True)))


def test_roads_that_cannot_be_used_are_an_error():
    with pytest.raises(NotApplicableError, match="it has railway"):
        network(roads(STRAIGHT, road_class=["railway"]))
    with pytest.raises(InputError, match="does not overlap"):
        network(roads([(90_000, 0), (91_000, 0)]), water((0, 0, 10, 10)))
