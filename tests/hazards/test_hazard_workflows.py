"""Each hazard's workflow, from files: on generated scenes, and against the reference figures of real data."""

import json

import numpy as np
import pytest
import rasterio
from shapely import box

import aftermap
from tests.builders import write_features, write_raster
from tests.hazards.scenes import figures


def reference(folder):
    return json.loads((folder / "reference.json").read_text())


def plan(answer, **steps):
    listed = [{"id": name, "tool": tool, "args": args, **dict(*more)} for name, (tool, args, *more) in steps.items()]
    return {"format": 1, "steps": listed, "answer": answer}


def optical(path, red, nir, swir2):
    return write_raster(
        path, np.broadcast_arrays(*map(np.atleast_2d, (red, nir, swir2))), bands=("red", "nir", "swir2")
    )


def test_sentinel_2_offset_is_taken_off(tmp_path):
    path = write_raster(tmp_path / "s2.tif", [[[1500]], [[3000]]], dtype="uint16", bands=("B04", "B08"))
    with rasterio.open(path, "r+") as dataset:
        dataset.update_tags(PROCESSING_BASELINE="04.00")
    steps = {"ndvi": ("derive_raster", {"layer": "@optical", "what": "ndvi"})}
    steps["all"] = ("zonal_statistics", {"raster": "$ndvi"})
    found = aftermap.run(plan({"ndvi": "$all.mean"}, **steps), layers={"optical": path})
    assert figures(found)["ndvi"] == pytest.approx(0.6, abs=1e-6)


def test_wildfire_from_two_images_verifies(tmp_path):
    # NBR falls from 0.6 to 0.6, 0.4, -0.2 and -0.2.
    layers = {
        "optical@before": optical(tmp_path / "a.tif", 0.05, [0.4] * 4, 0.1),
        "optical@after": optical(tmp_path / "b.tif", 0.05, [0.4, 0.35, 0.2, 0.2], [0.1, 0.15, 0.3, 0.3]),
        "population": write_raster(tmp_path / "people.tif", [[1, 10, 100, 1000]]),
    }
    found = figures(aftermap.run("wildfire", layers=layers, out=tmp_path / "out"))
    assert (found["burnt_area_ha"], found["people_exposed"]) == pytest.approx((3, 1110), rel=1e-4)
    assert found["commonest_severity"] == "high"
    assert figures(aftermap.run("wildfire", layers=layers)) == found
    assert aftermap.verify(tmp_path / "out").ok


def test_forest_loss_from_optical_and_radar(tmp_path):
    layers, cleared = {}, np.zeros((20, 20), dtype=bool)
    cleared[:, :10] = True
    for date, bare in (("2020-07-01", False), ("2021-07-01", False), ("2022-07-01", True), ("2023-07-01", True)):
        layers[f"optical@{date}"] = optical(tmp_path / f"o{date}.tif", np.where(cleared & bare, 0.25, 0.04), 0.35, 0.1)
        layers[f"sar@{date}"] = write_raster(
            tmp_path / f"r{date}.tif", np.where(cleared & bare, -17, -13), bands=["VH"]
        )
    # The map has the northern half of the clearing.
    layers["forest_loss"] = write_features(tmp_path / "loss.gpkg", [box(0, -1000, 1000, 0)])
    assert figures(aftermap.run("forest_loss", layers=layers))["optical_unconfirmed_pct"] == pytest.approx(50, abs=0.01)
    del layers["forest_loss"]
    found = figures(aftermap.run("forest_loss", layers=layers))
    assert found["forest_lost_ha"] == pytest.approx(200, rel=1e-4)
    assert (found["cleared_after"], found["cleared_by"]) == ("2021-07-01", "2022-07-01")
    # Smoothing costs the radar the last of ten columns.
    assert found["optical_radar_iou"] == pytest.approx(0.9, abs=1e-3)
    assert "year_of_most_loss" not in found


def test_drought_needs_the_same_season(tmp_path):
    now = {"vegetation@2021-02-10": write_raster(tmp_path / "now.tif", [[0.7, 0.55, 0.3]])}
    before = write_raster(tmp_path / "before.tif", [[0.7, 0.7, 0.7]])
    result = aftermap.run("drought", layers=now | {"vegetation@2020-02-12": before})
    assert figures(result)["affected_area_km2"] == pytest.approx(0.02, rel=1e-4)
    assert any("no normal" in note for note in result.warnings)
    refused = aftermap.run("drought", layers=now | {"vegetation@2020-12-12": before}).to_dict()
    assert "no anomaly" in refused["omitted"]["affected_area_km2"]


def test_urban_growth_from_two_masks(tmp_path):
    masks = {"2000": [[1, 0, 0, 0]], "2020": [[1, 1, 1, 0]]}
    layers = {f"built_up@{n}": write_raster(tmp_path / f"{n}.tif", cells, dtype="uint8") for n, cells in masks.items()}
    assert figures(aftermap.run("urban_growth", layers=layers))["growth_km2"] == pytest.approx(0.02, rel=1e-4)


def test_a_landslide_and_its_terrain(tmp_path):
    layers = {
        "landslide": write_features(tmp_path / "slide.gpkg", [box(100, -200, 300, 0)]),
        "dem": write_raster(tmp_path / "dem.tif", [[100, 200, 300, 400]] * 3),
    }
    found = figures(aftermap.run("hazard", layers=layers))
    names = ("affected_area_km2", "mean_elevation_m", "highest_elevation_m", "mean_slope_degrees")
    assert [found[name] for name in names] == pytest.approx([0.04, 250, 300, 45], rel=1e-4)


@pytest.mark.parametrize("file", ["grid.xml", "mmi.tif"])
def test_loma_prieta(data, file):
    folder = data / "shakemap-loma-prieta"
    found, expected = figures(aftermap.run("earthquake", folder / file)), reference(folder)
    at_least = np.cumsum([row["exposed"] for row in found["area_by_band"]][::-1])[::-1]
    assert at_least[:4] == pytest.approx(list(expected["km2_mmi_ge"].values()), rel=1e-4)
    assert found["greatest_mmi"] == expected["max_mmi"]
    assert found["greatest_mmi_at"] == "37.0400 N, 121.7800 W"


@pytest.mark.slow
def test_neiba_loss(data):
    folder = data / "neiba-forest"
    files, expected = (folder / "lossyear.tif", folder / "treecover2000.tif"), reference(folder)["whole_clip"]
    found = figures(aftermap.run("forest_loss", *files))
    assert (found["forest_lost_ha"], found["year_of_most_loss"]) == (
        pytest.approx(expected["loss_ha"], abs=1e-3),
        "2003",
    )
    by_year = {row["band"]: row["value"] for row in found["loss_by_year"]}
    assert by_year == pytest.approx(expected["loss_ha_by_year"], abs=1e-3)
    found = figures(aftermap.run("forest_loss", *files, settings={"min_canopy_pct": 30}))
    assert found["forest_lost_ha"] == pytest.approx(expected["loss_ha_in_forest_ge30"], abs=1e-3)


def test_neiba_forest_and_park(data):
    folder = data / "neiba-forest"
    steps = plan(
        {"2000": "$then.exposed", "2005": "$now.exposed", "height": "$height.mean", "people": "$people"},
        forest=("footprint", {"layer": "@tree_cover", "at_least": 10, "min_patch_ha": 1, "area": "@forest_aoi"}),
        loss=("footprint", {"layer": "@forest_loss", "years": [2001, 2005]}),
        left=("overlay", {"first": "$forest", "second": "$loss", "how": "subtract"}),
        then=("hazard_area", {"hazard": "$forest"}),
        now=("hazard_area", {"hazard": "$left"}),
        height=("zonal_statistics", {"raster": "@dem", "zones": "@park"}),
        people=("zonal_statistics", {"raster": "$item", "zones": "@park"}, {"for_each": "@population@all"}),
    )
    steps["answer"] = {f"in_{name}": text for name, text in steps["answer"].items()}
    found, expected = figures(aftermap.run(steps, folder)), reference(folder)
    for year in ("2000", "2005"):
        assert found[f"in_{year}"] * 100 == pytest.approx(expected["forest_ha_in_aoi"][year], abs=0.01)
    assert found["in_height"] == pytest.approx(expected["published"]["mean_elevation_m"], abs=1e-3)
    people = [row["sum"] for row in found["in_people"]]
    assert people == pytest.approx(expected["published"]["people_2010_to_2020"], abs=2e-3)


def test_means_of_the_time_series(data):
    roles, expected = ("vegetation", "no2", "no2_normal", "temperature"), reference(data / "time-series")
    steps = {role: ("zonal_statistics", {"raster": "$item"}, {"for_each": f"@{role}@all"}) for role in roles}
    found = figures(aftermap.run(plan({role: f"${role}.mean" for role in roles}, **steps), data / "time-series"))
    assert found["vegetation"] == pytest.approx(list(expected["ndvi_sinop_mean"].values()), abs=1e-3)
    assert np.divide(found["no2"], 1e15) == pytest.approx(expected["no2_2020_mean_1e15"], abs=1e-4)
    assert np.divide(found["no2_normal"], 1e15) == pytest.approx(expected["no2_2015_2019_mean_1e15"], abs=1e-4)
    assert found["temperature"] == pytest.approx([expected["lst_mean_kelvin"]["day"]], abs=1e-3)


def test_no2_with_and_without_its_normal(data):
    folder, expected = data / "time-series" / "no2_romania", reference(data / "time-series")
    july = expected["no2_2020_mean_1e15"][6]
    anomaly = figures(aftermap.run("air_pollution", folder))["no2_anomaly"] / 1e15
    assert anomaly == pytest.approx(july - expected["no2_2015_2019_mean_1e15"][6], abs=2e-3)
    alone = aftermap.run("air_pollution", *folder.glob("*monthly.nc"))
    assert figures(alone)["mean_no2"] / 1e15 == pytest.approx(july, abs=1e-4)
    assert "health limit" in alone.to_dict()["omitted"]["affected_area_km2"]


@pytest.mark.slow
def test_washington_growth(data):
    built = reference(data / "time-series")["built_up_cumulative_km2"]
    path = data / "time-series" / "built_up_epoch.tif"
    found = figures(aftermap.run("urban_growth", path, settings={"growth_years": "1991,2000"}))
    # The reference counts Mollweide cells as 0.01 km2, which holds on a sphere.
    assert found["growth_km2"] == pytest.approx(built["2000"] - built["1990"], rel=2e-3)
    assert found["epoch_of_most_growth"] == "1995"


def test_a_true_colour_image_gives_no_burn_index(data):
    with pytest.raises(aftermap.InputError, match="true-colour"):
        aftermap.run("wildfire", data / "cems-wildfire" / "EMSR382_AOI01_01_RGB.tif")
