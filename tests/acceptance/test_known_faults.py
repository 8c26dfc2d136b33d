"""Faults that users of similar software have met, end to end."""

import json
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import rasterio
from affine import Affine
from pytest import approx
from shapely import box

from tests.acceptance.scenes import assess, values, warnings_about
from tests.builders import METRES, line, write_features, write_raster


@pytest.mark.parametrize("cell", [200, 100, 50])
def test_counts_are_not_resampled_as_values(tmp_path, cell):
    people = write_raster(tmp_path / "people.tif", [[10, 20], [30, 40]])
    flood = write_raster(tmp_path / "flood.tif", np.ones((200 // cell,) * 2), cell=cell, dtype="uint8")
    assert values(assess(flood=flood, population=people))["people_exposed"] == approx(100)


def test_half_a_cell_exposes_half_its_people(tmp_path):
    people = write_raster(tmp_path / "people.tif", [[10, 20], [30, 40]])
    found = values(assess(flood=write_features(tmp_path / "f.gpkg", [box(0, -100, 50, 0)]), population=people))
    assert (found["people_exposed"], found["people_unexposed"]) == approx((5, 95), rel=1e-4)


def test_nodata_is_not_summed_and_is_reported(tmp_path):
    people = write_raster(tmp_path / "people.tif", [[5, -99999, 7]], nodata=-99999)
    result = assess(flood=write_raster(tmp_path / "flood.tif", [[1, 1, 1]], dtype="uint8"), population=people)
    assert values(result)["people_exposed"] == approx(12)
    assert warnings_about(result, "people.tif") == ["people.tif: 1 cell missing (nodata), taken as empty."]


def test_unknown_is_not_zero(tmp_path):
    flood = write_raster(tmp_path / "flood.tif", [[1, 0, 255]], dtype="uint8", nodata=255)
    found = values(assess(flood=flood, population=write_raster(tmp_path / "people.tif", [[10, 20, 30]])))
    assert [found[f"people_{state}"] for state in ("exposed", "unexposed", "unobserved")] == approx([10, 20, 30])


@pytest.mark.parametrize("crs", [4326, 3857, 32631])
def test_area_is_not_in_map_units(tmp_path, crs):
    flood = write_features(tmp_path / "flood.gpkg", [box(0, 60, 0.01, 60.01)], crs=4326, to_crs=crs)
    assert values(assess(flood=flood))["affected_area_km2"] == approx(0.6216, rel=1e-3)


@pytest.mark.parametrize(("cells", "scale"), [([0.005, 0.1], "linear power"), ([-23.01, -10], "dB")])
def test_decibels_and_linear_power_agree(tmp_path, cells, scale):
    result = assess(
        sar=write_raster(tmp_path / "vv.tif", [cells]),
        population=write_raster(tmp_path / "people.tif", [[3, 40]]),
        settings={"threshold_db": -18, "speckle_window": 1, "min_patch_pixels": 1},
    )
    assert (values(result)["people_exposed"], values(result)["people_unexposed"]) == approx((3, 40))
    assert any("vv.tif" in note and scale in note for note in result.assumptions)


def test_a_dry_radar_scene_is_not_flooded(tmp_path):
    scene = write_raster(tmp_path / "vv.tif", np.random.default_rng(7).normal(-9, 1.5, (100, 100)), cell=10)
    result = assess(sar=scene)
    assert values(result)["affected_area_km2"] < 0.001
    assert warnings_about(result, "threshold")


@pytest.mark.parametrize(("approach", "flooded_km"), [(0, 0), (0.5, 0.1)])
def test_a_bridge_is_not_flooded_road(tmp_path, approach, flooded_km):
    links = [line((x, -50), (x + 100, -50)) for x in (0, 100, 200)]
    result = assess(
        flood_depth=write_raster(tmp_path / "depth.tif", [[approach, 3, 0]]),
        roads=write_features(tmp_path / "roads.gpkg", links, highway=["primary"] * 3, bridge=[None, "yes", None]),
    )
    assert values(result)["road_km_exposed"] == approx(flooded_km, abs=1e-6)
    assert values(result)["bridges_unverified"] == 1
    assert result.table("closures.unverified_bridges")["length_km"].tolist() == approx([0.1])


@pytest.mark.slow
def test_a_whole_scene_is_never_in_memory(tmp_path):
    path, size = tmp_path / "flood.tif", 25_000
    layout = {"tiled": True, "compress": "deflate", "crs": METRES, "transform": Affine(10, 0, 0, 0, -10, 0)}
    with rasterio.open(path, "w", "GTiff", size, size, 1, dtype="uint8", **layout) as dataset:
        dataset.write(np.ones((100, 100), "uint8"), 1, window=((2000, 2100), (4050, 4150)))
    with (tmp_path / "out.json").open("w") as out:
        child = subprocess.Popen([sys.executable, "-c", _ASSESS, str(path)], stdout=out)
        watched, peak = psutil.Process(child.pid), 0
        while child.poll() is None:
            try:
                peak = max(peak, sum(each.memory_info().rss for each in [watched, *watched.children(recursive=True)]))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.02)
    assert child.returncode == 0
    figures = json.loads((tmp_path / "out.json").read_text())
    assert figures["patch_count"]["value"] == 1
    assert figures["affected_area_km2"]["value"] == approx(1)
    # The cells alone would take 625 MB.
    assert 0 < peak < 600e6


_ASSESS = "import aftermap, json, sys; print(json.dumps(aftermap.assess(sys.argv[1]).to_dict()['figures']))"
