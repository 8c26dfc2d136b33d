import pytest

import aftermap
from tests.village import FLOOD, PEOPLE, about, plan, step

FACILITIES = step("facilities", "exposure", hazard="$flood", layer="@facilities", zones="@zones")
WET = {"state": "affected"}


def result_of(village, *steps):
    return aftermap.run(plan(FLOOD, PEOPLE, FACILITIES, *steps), village)


@pytest.mark.parametrize(
    ("table", "arguments", "expected"),
    [
        ("$people.rows", {"where": WET, "how": "share"}, 30),
        ("$people.rows", {"where": {"state": "unobserved", "zone": "east"}}, 40),
        ("$people.rows", {"where": {"band": {"<": "1 to 2 m"}}}, 20),
        ("$people.rows", {"where": {"zone": {"!=": "West"}}}, 70),
        ("$facilities.rows", {"where": {"kind": ["school"]}}, 2),
        ("$facilities.rows", {"where": WET, "how": "list"}, ["Low School"]),
        ("$facilities.rows", {"where": {"name": {"contains": "SCHOOL"}}, "how": "count"}, 2),
        ("$facilities.rows", {"where": {**WET, "kind": "hospital"}, "how": "any"}, False),
        ("$people.by_zone", {"column": "exposed", "how": "max"}, 30),
        ("$people.by_zone", {"how": "mean"}, 15),
        ("$people.by_zone", {"how": "count"}, 2),
    ],
)
def test_totals(village, table, arguments, expected):
    result = result_of(village, step("n", "total", table=table, **arguments))
    assert result.figures["result"].value == (expected if isinstance(expected, list) else about(expected))


def test_a_total_says_how_much_was_not_observed(village):
    result = result_of(village, step("n", "total", table="$people.rows", where=WET))
    assert any("Not observed" in warning and "40 people" in warning for warning in result.warnings)


def test_nothing_observed_is_not_zero(village):
    unseen = step("unseen", "filter_rows", table="$people.rows", where={"state": "unobserved"})
    result = result_of(village, unseen, step("n", "total", table="$unseen", where=WET))
    assert result.figures == {}
    assert "observed" in result.to_dict()["omitted"]["result"]


def test_groups_keep_classes_with_nothing_in_them(village):
    rows = (
        result_of(village, step("g", "group", table="$facilities.rows", by="zone", where=WET)).figures["result"].value
    )
    expected = {"West": 1, "East": 0, "outside any zone": 0, "without a location": 0}
    assert {row["zone"]: row["value"] for row in rows} == expected


def test_ranking_keeps_ties_and_never_names_the_most_of_nothing(village):
    by_kind = step("g", "group", table="$facilities.rows", by="kind", where={"zone": "East"})
    tied = result_of(village, by_kind, step("r", "rank", table="$g", top=1)).figures["result"].value
    assert sorted(tied["first"]) == ["hospital", "school"]
    none = step("g", "group", table="$facilities.rows", by="zone", where={**WET, "kind": "hospital"})
    assert result_of(village, none, step("r", "rank", table="$g", top=1)).figures["result"].value["first"] is None


def test_a_column_is_calculated_with_its_unit(village):
    share = step("c", "add_column", table="$people.by_zone", name="s", expression="exposed / all", unit="%")
    share["args"]["values"] = {"all": "$people.total"}
    result = result_of(village, share, step("n", "total", table="$c", column="s")).figures["result"]
    assert (result.value, result.unit) == (about(30), "%")


def test_median_and_sample_deviation(village):
    # West has 30 exposed people, and East none.
    steps = [step(how, "total", table="$people.by_zone", how=how) for how in ("median", "std")]
    one = step("one", "total", table="$people.by_zone", how="std", where={"zone": "West"})
    result = aftermap.run(plan(FLOOD, PEOPLE, *steps, one, median="$median", std="$std", one="$one"), village)
    assert {name: f.value for name, f in result.figures.items()} == {"median": about(15), "std": about(450**0.5)}
    assert "two values" in result.to_dict()["omitted"]["one"]


def dates_where(village, dates, test):
    each = step("each", "calculate", expression="1", values={}) | {"for_each": dates}
    listed = step("n", "total", table="$each", how="list", column="item", where={"item": test})
    return aftermap.run(plan(each, listed), village).figures["result"].value


@pytest.mark.parametrize(
    ("test", "expected"),
    [({"<": 2019}, [0]), ({"<=": "2019"}, [0, 1, 2]), ({">": "2019-06"}, [2, 3]), ({">=": "2019-06-02"}, [2, 3])],
)
def test_dates_are_ordered_at_the_precision_of_the_limit(village, test, expected):
    dates = ["2018-12-31", "2019-06-01", "2019-09-01", "2020"]
    assert dates_where(village, dates, test) == [dates[n] for n in expected]


@pytest.mark.parametrize("cell", ["before", "2019"])
def test_what_cannot_be_placed_in_time_is_refused(village, cell):
    with pytest.raises(aftermap.InputError, match="cannot be placed before or after 2019-06"):
        dates_where(village, [cell], {"<": "2019-06"})


def test_parameters_are_constants_with_units(village):
    area = step("area", "hazard_area", hazard="$flood")
    large = step("large", "calculate", expression="a > b", values={"a": "$area.exposed"}, constants={"b": "$limit"})
    document = plan(FLOOD, area, large) | {"parameters": {"limit": "1.5 ha"}}
    assert aftermap.run(document, village).figures["result"].value is True
    assert aftermap.run(document, village, settings={"limit": "2.5 ha"}).figures["result"].value is False
    for limit, reason in {"2 m": "different things", "wide": "must be a number"}.items():
        with pytest.raises(aftermap.PlanError, match=reason):
            aftermap.run(document, village, settings={"limit": limit})
