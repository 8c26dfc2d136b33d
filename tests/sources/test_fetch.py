"""What `aftermap fetch` chooses and writes. `services.py` describes the world."""

import json
import tomllib

import geopandas as gpd
import numpy as np
import pyproj
import pytest
import rasterio
import shapely

import aftermap
from aftermap.sources.fetching.countries import country_of
from tests.sources.services import population_path, reply

AREA = shapely.box(9, 50, 9.04, 50.02)
GEOD = pyproj.Geod(ellps="WGS84")


def record(event):
    return {x["file"]: x for x in json.loads((event / "sources.json").read_text(encoding="utf-8"))["layers"]}


def dates(result):
    return [layer["date"] for layer in result.document["layers"]]


def said(result):
    return " ".join(result.document["warnings"])


@pytest.mark.slow
def test_assess_takes_the_fetched_folder_as_it_is(services, fetch, event):
    services.drop("sentinel-1-rtc")
    services.add_radar("2022-07-04T05:40:00Z", 37, flooded=False)
    # One pass as two frames, across midnight and in two UTM zones.
    services.add_radar("2022-07-16T23:59:50Z", 37, south=50.008)
    services.add_radar("2022-07-17T00:00:15Z", 37, north=50.009, zone=31)
    fetch()
    assessed = aftermap.assess(event).to_dict()
    figures = {name: figure["value"] for name, figure in assessed["figures"].items()}
    flood_km2 = abs(GEOD.geometry_area_perimeter(shapely.box(9.01, 50, 9.02, 50.02))[0]) / 1e6
    # An edge may move by a pixel of 10 m, in a flood 717 m wide.
    assert figures["affected_area_km2"] == pytest.approx(flood_km2, rel=0.03)
    assert figures["unobserved_area_km2"] == pytest.approx(0, abs=1e-6)
    assert figures["people_exposed"] == pytest.approx(24 * (6 * 2 + 6 * 5), rel=0.03)
    assert figures["people_exposed"] + figures["people_unexposed"] == pytest.approx(24 * (18 * 2 + 30 * 5))
    assert figures["road_km_exposed"] == pytest.approx(GEOD.inv(9.01, 50.01, 9.02, 50.01)[2] / 1000, rel=0.03)
    assert (figures["buildings_exposed"], figures["facilities_exposed"]) == (2, 1)
    # Only those beside the flooded stretch: the west keeps its detour, which lies outside the area.
    assert figures["people_cut_off"] == pytest.approx(24 * (6 * 2 + 6 * 5), rel=0.03)
    zones = {zone["name"]: zone["figures"] for zone in assessed["zones"]}
    assert {"West", "East"} <= zones.keys() and not {"Neighbour", "Quarter"} & zones.keys()
    assert not [warning for warning in assessed["warnings"] if "Passed over" in warning]
    layers = tomllib.loads((event / "event.toml").read_text(encoding="utf-8"))["layers"]
    assert all(layer["credit"] for layer in layers if layer["role"] not in ("area", "ignore"))
    assert record(event)["roads.gpkg"]["licence"] == "Open Database License 1.0"
    assert not any(b"SECRET" in file.read_bytes() for file in event.rglob("*"))


def test_a_radar_pair_is_of_one_orbit_and_direction(services, fetch):
    services.add_radar("2022-07-15T17:20:00Z", 88)
    services.add_radar("2022-07-12T17:20:00Z", 15)
    services.add_radar("2022-07-10T17:20:00Z", 37, direction="ascending")
    services.add_radar("2022-06-22T05:40:00Z", 37)
    result = fetch("--only", "sar", "--dry-run")
    assert dates(result) == ["2022-07-16", "2022-07-04"]
    assert "also passed on 2022-07-15" in said(result)


@pytest.mark.slow
def test_what_is_lacking_is_said(services, fetch, event):
    lone = fetch("--only", "sar", "--before", "2022-07-05", "--dry-run")
    assert dates(lone) == ["2022-07-16"] and "rivers and lakes will count as flood" in said(lone)
    error = fetch("--only", "sar,optical", "--until", "2022-07-15", status=1).document["error"]
    assert "No Sentinel-1 RTC scene covers the area in 2022-07-14 to 2022-07-15" in error and "No Sentinel-2" in error
    assert not event.exists()
    services.elements = [x for x in services.elements if "building" not in x["tags"]]
    assert "buildings: holds nothing for the area" in said(fetch("--only", "buildings,places"))
    assert set(record(event)) == {"places.gpkg", "area.geojson"}


@pytest.mark.slow
def test_a_scene_before_is_never_left_alone(services, fetch):
    services.items.pop(1)
    services.add_radar("2022-07-16T05:40:00Z", 37, south=51, north=52)
    services.items[-1]["geometry"] = AREA.__geo_interface__
    result = fetch("--only", "sar,places")
    assert [layer["role"] for layer in result.document["layers"]] == ["places"]
    assert "no image after the disaster" in said(result)


@pytest.mark.slow
def test_optical_scenes_read_as_reflectance_under_either_baseline(services, fetch, event):
    services.add_optical("2022-07-15T10:30:00Z", "04.00", cloud=55)
    assert dates(fetch("--only", "optical")) == ["2022-07-18", "2022-07-01"]
    for date in ("before", None):
        scene = aftermap.load(event).find("optical", date)
        names = [band.name for band in scene.bands]
        for band, expected in (("red", 0.05), ("nir", 0.2), ("swir2", 0.1)):
            values = scene.read(scene.grid.whole, names.index(band))
            assert np.nanmean(values) == pytest.approx(expected, abs=1e-5)
            assert np.isnan(values).mean() == pytest.approx(0.27, abs=0.02)
    assert "at most 10% cloud" in fetch("--only", "optical", "--max-cloud", 10, status=1).document["error"]


@pytest.mark.slow
def test_population_of_two_countries_is_conserved(services, fetch, event):
    fetch("--only", "population")
    assert record(event)["population.tif"]["origin"]["countries"] == ["DEU", "FRA"]
    with rasterio.open(event / "population.tif") as file:
        assert file.read(1, window=file.window(*AREA.bounds).round()).sum() == 24 * (18 * 2 + 30 * 5)
    assert services.waits == [1] * 5
    assert "no file for ITA in 2022" in fetch("--only", "population", "--country", "de,it", status=1).document["error"]


def test_a_territory_is_its_own_country():
    assert country_of({"country_code": "us", "ISO3166-2-lvl4": "US-PR"}) == "PRI"
    assert country_of({"country_code": "us", "ISO3166-2-lvl4": "US-CA"}) == "USA"


def test_map_layers_keep_their_tags_and_shapes(fetch, event):
    result = fetch("--only", "roads,buildings,facilities,zones")
    roads, buildings, facilities, zones = (
        gpd.read_file(event / f"{role}.gpkg").set_index("osm_id")
        for role in ("roads", "buildings", "facilities", "zones")
    )
    assert len(roads) == 6 and roads.total_bounds[3] == 50.05
    assert [roads.at["way/2", "bridge"], roads.at["way/5", "oneway"], roads.at["way/6", "layer"]] == [
        "yes",
        "yes",
        "-1",
    ]
    assert buildings.geometry["relation/13"].area == pytest.approx(8e-6)
    assert len(buildings) == 4 and "1 OpenStreetMap element without a usable shape" in said(result)
    assert sorted(facilities["name"]) == ["General", "Süd"]
    assert sorted(zones["name"]) == ["East", "West"]


@pytest.mark.slow
def test_an_ambiguous_place_lists_its_candidates(services, fetch, event):
    services.add_place(7, 'Neu"stadt, Hessen', AREA)
    services.add_place(8, 'Neu"stadt, Alsace', shapely.Point(9.02, 50.01), "fr")
    error = fetch(where=("--place", 'Neu"stadt'), status=2).document["error"]
    assert '--place R7  Neu"stadt, Hessen' in error and "--place R8" in error
    assert "knows no such place" in fetch(where=("--place", "Atlantis"), status=2).document["error"]
    assert "no outline" in said(fetch("--only", "zones", "--dry-run", where=("--place", "R8")))
    fetch("--only", "population", where=("--place", "R7"))
    assert not services.asked("reverse") and not services.asked(population_path("FRA"))
    assert tomllib.loads((event / "event.toml").read_text(encoding="utf-8"))["name"] == 'Neu"stadt, 2022-07-14'
    assert services.requests[0].headers["User-Agent"].startswith("aftermap/")


@pytest.mark.slow
def test_a_boundary_may_be_in_any_crs(fetch, event, tmp_path):
    gpd.GeoSeries([AREA], crs=4326).to_crs(25832).to_file(tmp_path / "valley.gpkg")
    result = fetch("--only", "places", where=("--boundary", tmp_path / "valley.gpkg"))
    assert result.document["bbox"] == pytest.approx(AREA.bounds, abs=1e-5)


@pytest.mark.slow
def test_the_size_comes_first_and_a_large_one_needs_consent(services, fetch, event, monkeypatch):
    planned = fetch("--only", "sar", "--dry-run")
    assert not event.exists() and "To download" in planned.stderr
    monkeypatch.setattr("aftermap.api.fetching.CONFIRM_BYTES", 1000)
    assert "Add --yes" in fetch("--only", "sar", status=2).document["error"]
    monkeypatch.setattr("aftermap.apps.cli.fetching._at_a_terminal", lambda: True)
    fetch("--only", "sar", as_json=False, typed="n\n", status=1)
    assert not event.exists()
    services.requests.clear()
    fetch("--only", "sar", "--yes")
    blocks = [x.sent for x in services.asked("/blobs/") if not x.headers["Range"].startswith("bytes=0-")]
    assert sum(blocks) == planned.document["bytes"]
    assert "places.gpkg" in fetch("--only", "places,zones", as_json=False, typed="y\n").stderr
    assert (event / "zones.gpkg").exists()


def test_an_unknown_size_needs_consent(services, fetch):
    services.faults = [("overpass", lambda _: reply({"elements": [], "remark": "runtime error: Query timed out"}))]
    assert "of unknown size" in fetch("--only", "roads", status=2).document["error"]


@pytest.mark.slow
def test_a_second_run_adds_and_loses_nothing(services, fetch, event):
    fetch("--only", "places,zones")
    services.requests.clear()
    fetch("--only", "places")
    assert not services.requests and (event / "zones.gpkg").exists()
    assert {layer.role for layer in aftermap.load(event).layers} == {"area", "places", "zones"}
    assert "another area" in fetch(where=("--bbox", "9,50,9.1,50.1"), status=2).document["error"]
    with (event / "event.toml").open("a") as file:
        file.write("# mine\n")
    assert "would be replaced" in fetch("--only", "places", status=2).document["error"]


@pytest.mark.slow
def test_a_later_scene_takes_the_place_of_an_earlier_one(services, fetch, event):
    services.add_radar("2022-07-28T05:40:00Z", 37)
    fetch("--only", "sar")
    result = fetch("--only", "sar", "--date", "2022-07-20", "--before", "2022-07-01/2022-07-13")
    assert [layer["held"] for layer in result.document["layers"]] == [False, True]
    assert aftermap.load(event).dates("sar") == ["2022-07-04", "2022-07-28"] and (event / "sar_2022-07-16.tif").exists()


def test_a_folder_of_other_files_is_refused(services, fetch, event):
    event.mkdir()
    (event / "roads.gpkg").write_bytes(b"mine")
    assert "holds other files" in fetch(status=2).document["error"] and not services.requests


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--bbox 9,50,9.1", "WEST,SOUTH,EAST,NORTH"),
        ("--bbox 9,nan,9.1,50", "south below north"),
        ("--bbox 179,-17,-179,-16", "longitude 180"),
        ("--bbox 0,0,20,20", "Split it"),
        ("--place Ahr", "one of --bbox"),
        ("--date 14.07.2022", "is not a day"),
        ("--date 2999-01-01", "in the future"),
        ("--until 2022-07-01", "earlier than --date"),
        ("--before 2022-07-01/2022-07-14", "both earlier"),
        ("--only road", "Did you mean 'roads'"),
        ("--country Germany", "ISO 3166"),
        ("--margin-km nan", "from 0 to 100"),
    ],
)
def test_bad_flags_are_refused_before_any_request(services, fetch, flags, message):
    assert message in fetch(*flags.split(), status=2).document["error"]
    assert not services.requests
