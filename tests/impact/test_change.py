"""Change and agreement between footprints, and trends."""

import json

import numpy as np
import pandas as pd
import pytest

import aftermap
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.layers.table import Table
from aftermap.tools.change import compare_footprints, trend
from aftermap.tools.exposure import hazard_area
from tests.builders import write_raster
from tests.foreseen import call, figures, strips
from tests.village import about

CHANGE = ("first_km2", "last_km2", "new_km2", "persistent_km2", "receded_km2")


def test_new_persistent_and_receded_ground():
    found = call(compare_footprints, footprints=[strips((0, 3), extent=(0, 10)), strips((1, 5), extent=(0, 10))])
    assert figures(found, *CHANGE) == about((3, 4, 2, 2, 1))
    assert figures(found, "iou", "agreement_pct", "unconfirmed_pct", "missed_pct") == about((0.4, 70, 50, 100 / 3))
    for part, km2 in (("new", 2), ("persistent", 2), ("receded", 1)):
        assert figures(call(hazard_area, hazard=found.fields[part]), "exposed") == about((km2,))


@pytest.mark.parametrize("extent", [(0, 10), None])
def test_a_lifting_cloud_is_not_a_growing_flood(extent):
    cloudy, clear = strips((0, 2), gaps=[(2, 6)], extent=extent), strips((0, 6), extent=extent)
    found = call(compare_footprints, footprints=[cloudy, clear])
    assert figures(found, *CHANGE) == about((2, 2, 0, 2, 0))
    assert "could not see it: 4.00 km2" in found.warnings[-1]


def test_published_maps_keep_their_totals_but_unanalysed_ground_is_not_new():
    first, update = strips((0, 2), gaps=[(3, 5)], area=(0, 6)), strips((1, 4), (7, 9), area=(0, 10))
    found = call(compare_footprints, footprints=[first, update])
    assert figures(found, *CHANGE, "last_unverified_km2", "last_observed_km2") == about((2, 3, 1, 1, 1, 1, 2))
    assert figures(found, "common_km2", "observed_km2", "change_km2") == pytest.approx((6, 4, 0), abs=1e-4)
    assert figures(call(hazard_area, hazard=found.fields["new"]), "exposed", "unobserved") == about((1, 2))


def test_three_sources_are_compared_in_pairs():
    found = call(compare_footprints, footprints=[strips((0, 4)), strips((2, 6)), strips((3, 4))])
    assert found.fields["pairs"].rows["iou"].tolist() == about([1 / 3, 1 / 4, 1 / 4])
    assert figures(found, "in_all_km2", "in_any_km2") == about((1, 6))
    assert figures(found, "common_km2", "agreement_pct") == (None, None)


def test_dry_ground_has_no_overlap_to_measure():
    found = call(compare_footprints, footprints=[strips(extent=(0, 2)), strips(extent=(0, 2))])
    assert figures(found, "new_km2", "iou", "agreement_pct") == (0, None, 100)


@pytest.mark.parametrize(
    "pair",
    [
        [strips((0, 1), extent=(0, 2)), strips((3, 4), extent=(3, 5))],
        [strips((0, 1), gaps=[(1, 2)], extent=(0, 2)), strips((1, 2), gaps=[(0, 1)], extent=(0, 2))],
        [strips((0, 1)), strips((100, 101))],
    ],
)
def test_maps_without_common_ground_are_refused(pair):
    with pytest.raises(InputError, match=r"no ground was observed in all|does not overlap"):
        call(compare_footprints, footprints=pair)


def series(items, values):
    return Table(rows=pd.DataFrame({"item": items, "value": values}), units={"value": "km2"}, measure="value")


def test_a_trend_over_uneven_dates_with_an_unknown_value():
    days = ["2021-07-21", "2021-07-01", "2021-07-03", "2021-07-05", "2021-07-11"]
    found = call(trend, table=series(days, [4, 2, 10, np.nan, 9]))
    assert figures(found, "peak", "peak_date", "low_date", "change") == (10, "2021-07-03", "2021-07-01", 2)
    assert figures(found, "rate_per_day", "fastest_rise_per_day", "recovery_pct") == about((0.1, 4, 75))
    assert figures(found, "largest_fall", "fall_from", "fall_to") == (5, "2021-07-11", "2021-07-21")
    assert found.fields["rate_per_day"].unit == "km2/day"
    assert "unknown at 2021-07-05" in found.warnings[0]


def test_rates_need_real_dates():
    found = call(trend, table=series(["after", "before"], [3, 1]))
    assert figures(found, "change", "rate_per_day", "rate_per_year", "fall_from") == (2, None, None, None)
    yearly = call(trend, table=series([2018, 2019, 2022], [0.8, 0.2, 0.5]))
    assert figures(yearly, "rate_per_day", "low_date") == (None, "2019")
    assert figures(yearly, "rate_per_year", "recovery_pct") == about((-0.075, 50))


def test_recovery_from_a_peak_at_the_start_needs_a_baseline():
    falling = series(["2021-01-01", "2021-01-02"], [8, 2])
    assert figures(call(trend, table=falling, recovery_from="peak"), "recovery_pct") == (None,)
    assert figures(call(trend, table=falling, recovery_from="peak", baseline=0), "recovery_pct") == (75,)


def test_a_series_that_is_no_series_is_refused():
    with pytest.raises(InputError, match="more than once"):
        call(trend, table=series(["2020", "2020"], [1, 2]))
    with pytest.raises(NotApplicableError, match="two dates or more"):
        call(trend, table=series(["2020", "2021"], [1, np.nan]))


def test_the_workflow_follows_a_series_of_depths_and_verifies(tmp_path):
    depths = {"2021-07-01": [1, 0, 0, 0, 0], "2021-07-03": [1, 1, 1, 0, np.nan], "2021-07-11": [0, 1, 1, 0, 1]}
    layers = {
        f"flood_depth@{date}": write_raster(tmp_path / f"depth_{date}.tif", [cells], nodata=np.nan)
        for date, cells in depths.items()
    }
    layers["population"] = write_raster(tmp_path / "people.tif", [[1, 10, 100, 1000, 10_000]])
    result = aftermap.run("change", layers=layers, out=tmp_path / "out")
    assert result.figures["peak_date"].value == "2021-07-03"
    names = ("before_area_km2", "after_area_km2", "common_area_km2", "people_newly_exposed", "recovery_pct")
    assert [result.figures[name].value for name in names] == about([0.01, 0.02, 0.04, 110, 100 / 3])
    assert aftermap.verify(tmp_path / "out").ok


def test_the_workflow_maps_a_radar_series(tmp_path):
    def scene(date, wet_columns):
        backscatter = np.where(np.arange(100) < wet_columns, -23, -8) + np.random.default_rng(0).normal(
            0, 1, (100, 100)
        )
        return write_raster(tmp_path / f"vv_{date}.tif", backscatter, cell=10)

    result = aftermap.run(
        "change", layers={f"sar@{d}": scene(d, n) for d, n in (("2021-07-01", 20), ("2021-07-13", 50))}
    )
    assert result.figures["new_area_km2"].value == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize("folders", [False, True])
@pytest.mark.slow
def test_the_ahr_update_on_common_ground(data, folders):
    first, update = data / "ahr-flood-2021", data / "ahr-flood-2021-update"
    layers = {
        "flood@before": first / "flood.geojson",
        "area@before": first / "aoi.geojson",
        "flood@after": next(update.glob("*observedEvent*")),
        "area@after": next(update.glob("*areaOfInterest*")),
    }
    result = aftermap.run("change", *([first, update] if folders else []), layers=layers)
    common = json.loads((update / "reference.json").read_text())["common"]
    names = ("common_area_km2", "before_area_km2", "after_area_km2", "persistent_area_km2")
    assert [result.figures[name].value for name in names] == about(
        [common[f"{n}_km2"] for n in ("area", "first", "update", "both")]
    )
    # GeoPandas, in EPSG:3035, puts 1.3228 km2 of the later flood on the ground that the first map did not analyse.
    unverified = 1.3228 if folders else 0
    assert result.figures["new_area_km2"].value == pytest.approx(
        common["update_km2"] - common["both_km2"] - unverified, abs=1e-3
    )
