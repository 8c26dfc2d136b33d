from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from shapely import Point, box

import aftermap
from aftermap.core.errors import InputError
from aftermap.grid.frames import Frame
from aftermap.layers.table import Features
from aftermap.sources.demo_town import write_demo_event
from aftermap.spatial.footprint import Footprint
from aftermap.tools.logistics import assign_shelters, clear_ground, plan_repairs, site_facilities
from tests.builders import features, line, raster
from tests.impact.response.calling import call, column
from tests.impact.roads import figures, network, points, roads, water
from tests.village import plan, step


def people(counts):
    return points(*((x, 0) for x in counts), role="population", people=[float(n) for n in counts.values()])


@pytest.fixture(scope="module")
def street():
    """Five kilometres at 30 km/h in five named pieces. Water closes the second twice, and the fourth."""
    pieces = roads(*([(x, 0), (x + 1000, 0)] for x in range(0, 5000, 1000)), name=list("ABCDE"))
    return network(pieces, water((1100, -50, 1200, 50), (1700, -50, 1800, 50), (3400, -50, 3600, 50)))


def test_everyone_has_one_outcome(street):
    halls = points((0, 0), (1000, 0), (1150, 0), name=["West", "East", "Wet"], capacity=[10, 25, 500])
    homes = people({400: 30, 900: 20, 1750: 7, 2500: 4})
    result = call(assign_shelters, network=street, origins=homes, shelters=halls, who="all")
    found = figures(result)
    assert [found[name] for name in ("placed", "no_room", "need_rescue", "unreachable")] == approx([35, 15, 7, 4])
    assert found["mean_minutes"] == approx((10 * 0.8 + 20 * 0.2 + 5 * 1.2) / 35, rel=1e-3) and found["optimal"]
    assert column(result, "placed", "by_shelter") == approx([10, 25, 0]) and sum(column(result, "people")) == approx(61)
    exposed = figures(call(assign_shelters, network=street, origins=homes, shelters=halls))
    assert (exposed["total"], exposed["need_rescue"], exposed["mean_minutes"]) == (7, 7, None)
    assert figures(call(assign_shelters, network=street, origins=homes, shelters=halls, when="before"))["placed"] == 7


def test_capacity_is_never_invented(street):
    given = {"network": street, "origins": points((400, 0), role="places", people=[30.0]), "shelters": points((0, 0))}
    with pytest.raises(InputError, match="shelter_capacity"):
        call(assign_shelters, **given)
    assert figures(call(assign_shelters, **given, shelter_capacity=12))["no_room"] == approx(18)
    assert figures(call(assign_shelters, **given, shelter_capacity=12, within_minutes=0.5))["unreachable"] == 30


def test_a_road_that_is_closed_twice_is_one_repair(street):
    found = figures(call(plan_repairs, network=street, destinations=points((0, 0)), place=points((4500, 0))))
    assert (found["names"], found["repairs"]) == (["D (#4)", "B (#2)"], 2)
    assert (found["km"], found["route_km"]) == approx((0.4, 4.5), rel=1e-3)
    assert (
        figures(call(plan_repairs, network=street, destinations=points((0, 0)), place=points((9, 0))))["repairs"] == 0
    )


def test_no_repair_helps_against_a_one_way_street():
    net = network(roads([(0, 0), (900, 0)], one_way=[1]), water((400, -9, 500, 9)))
    result = call(plan_repairs, network=net, destinations=points((0, 0)), place=points((900, 0)))
    assert figures(result)["repairs"] is None and "even before" in result.fields["repairs"].reason


def test_repairs_that_help_only_together(street):
    given = {"network": street, "destinations": points((0, 0)), "origins": people({100: 5, 4500: 80})}
    alone, together = call(plan_repairs, **given), figures(call(plan_repairs, **given, k=3))
    assert figures(alone)["best"] is None and "No single repair" in alone.warnings[-1]
    assert (together["repairs"], together["reconnected"], together["still_cut_off"]) == (2, 80, 0)
    found = figures(call(plan_repairs, **given | {"origins": people({2500: 9, 4500: 80})}))
    assert (found["best"], found["best_reconnects"], found["cut_off"]) == ("B (#2)", 9, 89)


def test_new_sites_go_where_people_are_not_covered(street):
    given = {"network": street, "origins": people({100: 5, 1750: 7, 2500: 9, 4500: 80}), "existing": points((0, 0))}
    one, many = figures(call(site_facilities, **given)), call(site_facilities, **given, k=4, objective="travel_time")
    assert (one["covered_before"], one["covered"], one["unreachable"], one["mean_minutes_before"]) == approx(
        (5, 85, 16, 0.2), rel=1e-3
    )
    assert (figures(many)["unreachable"], figures(many)["mean_minutes"], figures(many)["sites"]) == (7, 0, 3)
    schools = points((1750, 0), (2100, 0), name=["Wet", "Dry"])
    assert figures(call(site_facilities, **given, candidates=schools, k=2))["names"] == ["Dry"]


@pytest.mark.parametrize("longitude", [10, 180])
def test_clear_ground_between_water_and_a_wall(longitude):
    crs = f"+proj=laea +lat_0=45 +lon_0={longitude} +datum=WGS84 +units=m"
    area, wet, wall = (
        features([box(*b)], crs=crs) for b in ((-200, 0, 200, 300), (-300, -9, -60, 400), (45, 0, 150, 300))
    )
    hazard = Footprint(
        hazard="flood", pieces=wet.geometries, classes=np.zeros(1, int), legend=("flood",), area=area.geometries[0]
    )
    result = call(clear_ground, hazard=hazard, buildings=wall)
    assert column(result, "diameter_m") == approx([100, 45], abs=0.2)
    assert column(result, "area_m2") == approx([30_000, 13_500], rel=2e-3)
    assert figures(call(clear_ground, hazard=hazard, buildings=wall, area_m2=20_000))["count"] == 1
    assert figures(call(clear_ground, hazard=hazard, buildings=wall, clear_diameter_m=101))["diameter_m"] is None
    nearest = call(clear_ground, hazard=hazard, buildings=wall, near=features([Point(600, 150)], crs=crs))
    assert figures(nearest)["diameter_m"] == approx(45, abs=0.2)


def test_clear_ground_is_level_open_and_observed(tmp_path):
    dem = raster(tmp_path / "dem.tif", [[0, 0, 0, 0, 0, 50, 100]] * 3, role="dem", unit="m")
    cover = raster(tmp_path / "cover.tif", [[1, 2, 2, 2, 2, 2, 2]] * 3, legend={1: "Tree cover", 2: "Grassland"})
    cloud, area = features([box(0, -300, 900, -200)]), features([box(0, -300, 900, 0)])
    hazard = water((690, -10, 700, 0), area=area, not_observed=cloud)
    result = call(clear_ground, hazard=hazard, dem=dem, land_cover=cover)
    assert (column(result, "area_m2"), column(result, "diameter_m")) == (
        approx([60_000], rel=2e-3),
        approx([200], abs=0.2),
    )
    with pytest.raises(InputError, match="clear_cover"):
        call(clear_ground, hazard=hazard, land_cover=replace(cover, legend={}))
    with pytest.raises(InputError, match="how far the ground was observed"):
        call(clear_ground, hazard=water((0, 0, 9, 9)))


def test_in_a_pixel_frame():
    frame = Frame(True, 2.0, (100, 100))

    def layer(shape, **columns):
        return Features(rows=pd.DataFrame({**columns, "geometry": [shape]}), frame=frame)

    pieces = np.array([box(40, 0, 70, 100)])
    hazard = Footprint(
        hazard="flood",
        frame=frame,
        pieces=pieces,
        classes=np.zeros(1, int),
        legend=("flood",),
        extent=box(0, 0, 100, 100),
    )
    assert column(call(clear_ground, hazard=hazard), "diameter_m") == approx([80, 60], abs=0.2)
    net = network(layer(line((0, 50), (100, 50))), hazard)
    assert figures(call(plan_repairs, network=net, destinations=[0, 50], place=[100, 50]))["km"] == approx(0.06)
    assert column(call(site_facilities, network=net, origins=layer(Point(90, 50))), "x") == [90]


def test_the_workflow_on_the_village_verifies(village, tmp_path):
    answer = aftermap.run("response", village, out=tmp_path).figures
    assert (answer["water"].value, answer["first_zone"].value) == (approx(30 * 15 * 7, rel=1e-4), "West")
    assert aftermap.verify(tmp_path).ok


@pytest.mark.slow
def test_the_workflow_on_the_demo_town_accounts_for_everyone_exposed(tmp_path):
    found = {name: each.value for name, each in aftermap.run("response", write_demo_event(tmp_path)).figures.items()}
    outcomes = ("placed_in_shelters", "without_room", "need_rescue", "no_road_to_a_shelter")
    assert sum(found[name] for name in outcomes) == approx(found["people_exposed"], rel=1e-4)
    assert found["best_single_repair"].startswith("Holm Road")  # The only way onto the island.


@pytest.mark.slow
def test_ahr_plans_agree_with_access(data):
    shared = {"network": "$roads", "origins": "@population"}
    steps = plan(
        step("flood", "flood_extent", flood="@flood", area="@area"),
        step("people", "exposure", hazard="$flood", layer="@population"),
        step("roads", "road_network", roads="@roads", hazard="$flood"),
        step("care", "access", **shared, destinations="@facilities"),
        step("near", "total", table="$care.rows", how="share", where={"minutes": {"<=": 10}}),
        step("mend", "plan_repairs", **shared, destinations="@facilities", k=3),
        step("new", "site_facilities", **shared, existing="@facilities", k=3, within_minutes=10),
        step("beds", "assign_shelters", **shared, shelters="@facilities", shelter_capacity=100),
        a="$near",
        b="$new.covered_before_pct",
        c="$care.cut_off",
        d="$mend.cut_off",
        e="$people.exposed",
        f="$beds.total",
    )
    a, b, c, d, e, f = (figure.value for figure in aftermap.run(steps, data / "ahr-flood-2021").figures.values())
    assert (a, e) == approx((b, f), rel=1e-4) and 0 < d <= c * (1 + 1e-9)
