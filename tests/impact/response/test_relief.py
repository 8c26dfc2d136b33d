import numpy as np
import pandas as pd
import pytest
from pytest import approx
from shapely import Point, box

from aftermap.core.errors import InputError
from aftermap.layers.table import Table
from aftermap.layers.values import Quantity
from aftermap.layers.vocabulary import XBD_GRADES
from aftermap.plans.tool import Mistake
from aftermap.spatial.zones import OUTSIDE
from aftermap.tools.debris import debris
from aftermap.tools.relief import allocate, needs, prioritise
from tests.builders import features
from tests.impact.response.calling import call, column
from tests.impact.roads import figures


def zones(values, names="ABC", unit="people", **others):
    rows = pd.DataFrame({"zone": list(names), "exposed": np.array(values, dtype=float), **others})
    return Table(rows=rows, units={"exposed": unit}, measure="exposed")


def test_sphere_check_values():
    found = figures(call(needs, people=1000, days=7))
    assert [found[name] for name in ("water", "toilets", "taps", "covered_space")] == [105_000, 50, 4, 3500]
    assert (found["food"], found["camp_area"]) == (14_700_000, 45_000)


def test_needs_by_zone_and_of_unknown_people():
    result = call(needs, people=zones([30, np.nan, 30]), share_pct=50)
    assert (figures(result)["water"], figures(result)["toilets"]) == (450, 2)
    assert column(result, "water_l") == approx([225, np.nan, 225], nan_ok=True) and "1 row" in result.warnings[0]
    unknown = call(needs, people=Quantity(value=None, unit="people", reason="Cloud.")).fields["water"]
    assert (unknown.value, unknown.reason) == (None, "Cloud.")
    with pytest.raises(Mistake, match="km2"):
        call(needs, people=Quantity(value=3, unit="km2"))


def test_priorities_join_by_name_and_show_each_contribution():
    tables = {"people": zones([100, 0, 50, 900], [*"ABC", OUTSIDE]), "beds": zones([0, 10, 40], "CBA", "beds")}
    result = call(prioritise, tables=tables, weights={"people": 3, "beds": -1})
    assert figures(result)["names"] == ["A", "C", "B"]
    assert column(result, "people_points") == [75, 37.5, 0] and column(result, "beds_points") == [0, 25, 18.75]
    assert column(result, "score") == [75, 62.5, 18.75] and "outside the zones" in result.warnings[0]


def test_an_unknown_criterion_is_not_zero():
    result = call(prioritise, tables={"a": zones([1, 2, 3]), "b": zones([1, 2, np.nan])})
    assert figures(result)["names"] == ["B", "A"] and "Might come first, if all were known: C." in result.warnings
    assert (column(result, "score_at_least")[-1], column(result, "score_at_most")[-1]) == (50, 100)


def test_a_zone_under_cloud_is_named():
    result = call(prioritise, tables={"people": zones([5, 0, 9], unobserved=[1, 400, 0])})
    assert result.warnings == ("May rank too low on 'people', with more unobserved than exposed: B.",)


def test_plain_weighted_sums_and_ties():
    table = zones([10, 4, 1], roads=[0, 2, 1])
    result = call(prioritise, table=table, weights={"exposed": 1, "roads": 3}, scaling="none", top=1)
    assert (figures(result)["first"], column(result, "score")) == (["A", "B"], [10, 10])


@pytest.mark.parametrize(
    ("other", "weights", "cause"),
    [("XYZ", None, "no name in common"), ("AAB", None, "name of its own"), ("ABC", {"exposed": 1}, "a.exposed")],
)
def test_priorities_that_cannot_be_joined(other, weights, cause):
    with pytest.raises(InputError, match=cause):
        call(prioritise, tables={"a": zones([1, 2, 3]), "b": zones([1, 2, 3], other)}, weights=weights)


@pytest.mark.parametrize(
    ("options", "given"),
    [
        ({}, [10, 30, 60]),
        ({"method": "equal"}, [20, 40, 40]),
        ({"method": "priority"}, [20, 60, 20]),
        ({"method": "priority", "priority": "score", "minimum": 5}, [5, 5, 90]),
        ({"supply": "1 m3"}, [20, 60, 120]),
        ({"supply": 7}, [1, 2, 4]),
        ({"supply": 7, "whole": False}, [0.7, 2.1, 4.2]),
    ],
)
def test_allocation(options, given):
    result = call(allocate, table=zones([20, 60, 120], unit="L", score=[1, 2, 3]), **{"supply": 100} | options)
    assert column(result, "allocated") == approx(given) and figures(result)["shortfall"] == approx(200 - sum(given))


def test_allocation_checks_units_and_names_unknown_needs():
    with pytest.raises(Mistake, match="different things"):
        call(allocate, table=zones([1, 2, 3]), supply="40 tents")
    assert "unknown: B" in call(allocate, table=zones([1, np.nan, 3]), supply=9).warnings[0]


def houses(shape, **columns):
    grade = pd.Categorical(["destroyed", "major-damage", None], XBD_GRADES, ordered=True)
    return features([shape] * 3, role="buildings", grade=grade, **columns)


def test_debris_by_fema_325():
    # 40 by 25 feet and two storeys: 400 cubic yards, or 520 with medium vegetation; 260 US tons in 25-ton trucks.
    house = houses(box(0, 0, 40 * 0.3048, 25 * 0.3048), levels=["2", "1", None])
    result = call(debris, buildings=house, debris_storeys="levels", debris_vegetation="medium")
    assert list(figures(result).values()) == approx([1, 520 * 0.7646, 260 * 0.9072, 11], rel=1e-3)
    assert len(result.warnings) == 2
    general = call(debris, buildings=house, height_m=27 * 0.3048, debris_grades=["destroyed", "major-damage"])
    assert figures(general)["volume"] == approx(2 * 330 * 0.7646, rel=1e-3)


def test_debris_from_points_areas_and_volumes():
    with pytest.raises(InputError, match="debris_building_m2"):
        call(debris, buildings=houses(Point(0, 0)))
    for given in ({"buildings": houses(Point(0, 0)), "debris_building_m2": 100}, {"footprint_m2": 100}):
        assert figures(call(debris, **given))["volume"] == approx(164.6, rel=1e-3)
    assert figures(call(debris, volume_m3=Quantity(value=101_000, unit="L"), truck_m3=10))["truck_trips"] == 11
