import pytest
import shapely

from aftermap.core.errors import InputError
from aftermap.layers.loading import parse_layer_flag, read_event
from aftermap.layers.reading.dates import axis_dates, date_in
from tests.builders import write_features, write_raster
from tests.layers.reading_helpers import said, written

SQUARE = [shapely.box(0, 0, 100, 100)]


def shapes(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        write_features(folder / f"{name}.geojson", SQUARE)


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("ndvi_2013-09-14", "2013-09-14"),
        ("S1A_IW_GRDH_1SDV_20210715T054242_20210715T054307_038787", "2021-07-15"),
        ("S2A_MSIL2A_20190818T115221_N0500_R123_T28RDR_20230512T101010", "2019-08-18"),
        ("MOD13Q1.A2020033.h12v10.061.2020335042858", "2020-02-02"),
        ("landcover_2015", "2015"),
        ("no2_2020_03", "2020-03"),
        ("no2_march_2020", "2020-03"),
        ("flood_2021_post", "after"),
        ("prefire", "before"),
        ("Hansen_GFC-2023-v1.11_treecover2000_20N_080W", None),
        ("mean_2015_2019", None),
        ("Spain_7370579", None),
    ],
)
def test_dates_in_names(name, date):
    assert date_in(name) == date


@pytest.mark.parametrize(
    ("values", "units", "calendar", "dates"),
    [
        ([0, 31, 60], "days since 2020-1-1", "", ["2020-01", "2020-02", "2020-03"]),
        ([11, 13], "hours since 2020-02-28 12:00:00", "standard", ["2020-02-28", "2020-02-29"]),
        ([59], "days since 2020-01-01", "noleap", ["2020-03-01"]),
        ([390], "days since 2020-01-01", "360_day", ["2021-02-01"]),
        ([13], "months since 2019-12-01", "", ["2021-01"]),
        ([17067072], "hours since 1-1-1 00:00:0.0", "", ["1948-01-01"]),
        ([20190131.5], "day as %Y%m%d.%f", "", ["2019-01-31"]),
        ([1, 2], "steps", "", None),
    ],
)
def test_time_axes(values, units, calendar, dates):
    assert axis_dates(values, units, calendar) == dates


def test_less_precise_dates(tmp_path):
    shapes(tmp_path, "flood_2020-01-15", "flood_2021-03-01", "flood_2021-04-01", "flood_2019")
    event = read_event([tmp_path])
    assert (event.find("flood", "2020").date, event.find("flood", "2019-06-01").date) == ("2020-01-15", "2019")
    assert event.find("flood", "2020-01-16") is None
    with pytest.raises(InputError, match="2021-03-01 and 2021-04-01"):
        event.find("flood", "2021")
    assert parse_layer_flag("flood@2020-01=a.tif").date == "2020-01"


def test_context_is_the_latest_by_then(tmp_path):
    (tmp_path / "population").mkdir()
    for year in (2010, 2015):
        write_raster(tmp_path / "population" / f"{year}.tif", [[1.5]])
    event = read_event([tmp_path])
    assert [event.find("population", date).date for date in (None, "2014-12-31", "2030")] == ["2015", "2010", "2015"]
    assert event.find("population", "2009") is None
    write_raster(tmp_path / "pop_2020.tif", [[1.5]])
    alone = read_event([tmp_path / "pop_2020.tif"])
    assert all(alone.find("population", date) for date in (None, "before", "after", "2015", "2021-07-15"))


def test_bands_named_for_dates_are_a_series(tmp_path):
    write_raster(tmp_path / "ndvi.tif", [[[0.25]], [[0.5]]], bands=["2020-01-01", "2020-01-17"])
    event = read_event([tmp_path])
    assert [event.find("vegetation", date).read().item() for date in event.dates("vegetation")] == [0.25, 0.5]


def test_companions_take_the_date_of_the_map_in_their_folder(tmp_path):
    shapes(tmp_path, "a/flood", "a/aoi", "a/clouds", "b/flood", "b/aoi")
    flags = [f"flood@2021-07-15={tmp_path}/a/flood.geojson", f"flood@2021-08-11={tmp_path}/b/flood.geojson"]
    event = read_event([tmp_path], [parse_layer_flag(flag) for flag in flags])
    assert event.dates("area") == ["2021-07-15", "2021-08-11"]
    assert event.find("not_observed", "2021-07-15") and event.find("not_observed", "before")
    assert not any(event.find("not_observed", date) for date in (None, "after", "2021-08-11"))


def test_companions_in_an_event_file(tmp_path):
    shapes(tmp_path, "maps/first", "masks/gaps", "later/flood_2021-08-11")
    written(
        tmp_path / "event.toml", '[layers]\n"flood@2021-07" = "maps/first.geojson"\nnot_observed = "masks/gaps.geojson"'
    )
    assert read_event([tmp_path]).dates("not_observed") == ["2021-07"]


def test_the_gaps_of_the_only_map_serve_its_date(tmp_path):
    shapes(tmp_path, "flood_2021-07-15", "clouds")
    assert read_event([tmp_path]).find("not_observed", "2021-07-15").name == "clouds"


def test_three_issues_need_dates(tmp_path):
    for issue in ("PRODUCT", "MONIT01", "MONIT02"):
        path = tmp_path / f"EMSR1_AOI01_DEL_{issue}_observedEventA_v1.geojson"
        write_features(path, SQUARE, event_type=["5-Flood"])
    event = read_event([tmp_path])
    assert event.dates("flood") == [] and "--layer flood@" in " ".join(event.warnings)


@pytest.mark.slow
def test_the_two_ahr_maps(data):
    event = read_event([data / "ahr-flood-2021", data / "ahr-flood-2021-update"])
    counts = {role: [len(event.find(role, date)) for date in ("before", "after")] for role in ("flood", "buildings")}
    assert counts == {"flood": [77, 173], "buildings": [3814, 7006]}
    assert event.find("area", "before").name == "aoi" and "MONIT01" in event.find("area").name
    assert (
        event.find("not_observed", "before")
        and not event.has("not_observed")
        and not event.has("not_observed", "after")
    )
    assert len(event.find("facilities")) == 60
    assert len(event.find("roads")) == 4323 and "only the affected roads" in said(event.find("roads"))
    # Evidence keeps only the sources that a run used.
    again = read_event([], event.find("flood", "before").sources)
    assert again.find("flood", "before")
