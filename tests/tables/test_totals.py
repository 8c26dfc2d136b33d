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
