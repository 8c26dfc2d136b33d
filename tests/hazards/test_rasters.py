"""Derived rasters, comparisons and zonal statistics, against arithmetic and numpy."""

from dataclasses import replace

import numpy as np
import pyproj
import pytest
from shapely import Point, box

from aftermap.core.errors import InputError
from aftermap.grid.grid import Grid
from aftermap.spatial import zonal
from aftermap.tools.hazards import footprint
from aftermap.tools.rasters import compare_rasters, derive_raster, zonal_statistics
from tests.builders import features
from tests.hazards.scenes import GAP, call, layer

NOISE = np.random.default_rng(3).uniform(0.05, 0.9, (23, 17)).astype("float32")


def close(raster, expected, tolerance=1e-6):
    np.testing.assert_allclose(raster.read(), np.broadcast_to(expected, raster.grid.shape), atol=tolerance)


def ndvi(folder, values, date, role="vegetation", **options):
    return layer(folder, f"{role}{date}", values, role=role, unit="NDVI", date=date, **options)


def test_an_index_keeps_gaps_and_its_date(tmp_path):
    cells = [[[0.05, GAP, 0, -0.01]], [[0.2, 0.2, 0, 0.2]]]
    scene = layer(tmp_path, "s", cells, role="optical", unit="reflectance", bands=("red", "nir"), date="2022-05-01")
    index = call(derive_raster, tmp_path, layer=scene, what="NDVI")
    close(index, [0.6, GAP, GAP, 1])
    assert (index.role, index.date) == ("vegetation", "2022-05-01")
    close(call(derive_raster, tmp_path, layer=scene, what="nir"), [0.2, 0.2, 0, 0.2])
    with pytest.raises(InputError, match="has no swir2"):
        call(derive_raster, tmp_path, layer=scene, what="nbr")


def test_radar_is_averaged_as_power(tmp_path):
    cells = [[[1, 1, 1]], [[0.01, 0.1, 0.01]]]
    scene = layer(tmp_path, "s1", cells, role="sar", unit="linear power", bands=("VV", "VH"))
    close(call(derive_raster, tmp_path, layer=scene, what="vh_db"), [-20, -10, -20], 1e-4)
    smooth = call(derive_raster, tmp_path, layer=scene, what="vh_db", smooth_cells=3)
    close(smooth, 10 * np.log10([0.055, 0.04, 0.055]), 1e-4)
    with pytest.raises(InputError, match="polarisations"):
        call(compare_rasters, tmp_path, raster=smooth, baseline=[call(derive_raster, tmp_path, layer=scene, what="db")])


@pytest.mark.parametrize(
    ("crs", "lon", "cell"),
    [("EPSG:4326", 10, 5e-4), ("EPSG:4326", 179.999, 5e-4), ("EPSG:3857", 10, 50), ("ESRI:54008", 100, 30)],
)
def test_slope_of_a_plane_in_any_crs(tmp_path, crs, lon, cell):
    west, north = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(lon, 60)
    rows, cols = np.mgrid[:7, :7] + 0.5
    local = pyproj.Transformer.from_crs(crs, f"+proj=aeqd +lat_0=60 +lon_0={lon} +datum=WGS84", always_xy=True)
    east, up = local.transform(west + cols * cell, north - rows * cell)
    dem = layer(tmp_path, "dem", 0.3 * east + 0.4 * up, role="dem", crs=crs, cell=cell, west=west, north=north)
    close(call(derive_raster, tmp_path, layer=dem, what="slope"), np.degrees(np.arctan(0.5)), 0.01)
    close(call(derive_raster, tmp_path, layer=dem, what="aspect"), 180 + np.degrees(np.arctan2(3, 4)), 0.02)


def test_slope_in_a_pixel_frame_needs_its_scale(tmp_path):
    dem = layer(tmp_path, "dem", [[0, 2, 4]] * 2, role="dem")
    scaled = replace(dem, grid=Grid((2, 3), pixel_size_m=2))
    close(call(derive_raster, tmp_path, layer=scaled, what="slope"), 45, 1e-4)
    close(call(derive_raster, tmp_path, layer=scaled, what="hillshade"), 0.5 + 0.5**1.5)
    with pytest.raises(InputError, match="no pixel size"):
        call(derive_raster, tmp_path, layer=replace(dem, grid=Grid((2, 3))), what="slope")


def test_tile_size_changes_nothing(tmp_path):
    dem = layer(tmp_path, "dem", np.where(NOISE > 0.85, GAP, NOISE * 90), role="dem", unit="m")
    finer = layer(tmp_path, "finer", np.tile(NOISE, (2, 2)), role="dem", unit="m", cell=45, west=13)
    zones = features([Point(600, -900).buffer(500), box(1200, -2000, 1900, 0)], name=["A", "B"])

    def results(size):
        slope = call(derive_raster, tmp_path, tile_size=size, layer=dem, what="slope", smooth_cells=3)
        change = call(compare_rasters, tmp_path, tile_size=size, raster=dem, baseline=[finer])
        rows = call(zonal_statistics, tmp_path, tile_size=size, raster=dem, zones=zones).fields["rows"].rows
        return slope.read(), change.read(), rows.select_dtypes("number").to_numpy()

    (slope, change, rows), whole = results(5), results(1024)
    np.testing.assert_array_equal(slope, whole[0])
    np.testing.assert_array_equal(change, whole[1])
    np.testing.assert_allclose(rows, whole[2], rtol=1e-6)


def test_z_score_against_the_same_season(tmp_path):
    years = [ndvi(tmp_path, [[v, v, GAP if v == 0.5 else v]], f"{2017 + n}-07") for n, v in enumerate([0.5, 0.6, 0.7])]
    now, winter = ndvi(tmp_path, [[0.4, GAP, 0.4]], "2020-07"), ndvi(tmp_path, [[0.1] * 3], "2020-01")
    options = {"raster": now, "baseline": [*years, winter, now], "same_season": True}
    close(call(compare_rasters, tmp_path, **options, how="z_score"), [-2, GAP, GAP], 1e-5)
    close(call(compare_rasters, tmp_path, **options), [-0.2, GAP, -0.25])
    with pytest.raises(InputError, match="needs 3 baseline dates"):
        call(compare_rasters, tmp_path, raster=now, baseline=years[:2], how="z_score")
    with pytest.raises(InputError, match="no anomaly"):
        call(compare_rasters, tmp_path, raster=now, baseline=[winter, now], same_season=True)
    assert "only seasonal" in call(compare_rasters, tmp_path, raster=now, baseline=[winter]).warnings[0]


def test_a_normal_is_matched_by_month_and_resampled(tmp_path):
    june = ndvi(tmp_path, [[0.9]], "--06", "vegetation_normal", cell=200)
    july = ndvi(tmp_path, [[0.2, 0.6], [0.4, 0.8]], "--07", "vegetation_normal", cell=50)
    close(
        call(compare_rasters, tmp_path, raster=ndvi(tmp_path, [[0.4, 0.4]], "2020-07-04"), baseline=[june, july]),
        [-0.1, GAP],
    )
    with pytest.raises(InputError, match="does not hold that month"):
        call(compare_rasters, tmp_path, raster=ndvi(tmp_path, [[0.4]], "2020-08"), baseline=[june, july])


def test_units_must_agree_and_counts_are_not_resampled(tmp_path):
    column = layer(tmp_path, "a", [[1.204428e16]], role="no2", unit="molec/cm2")
    moles = layer(tmp_path, "b", [[1e-4]], role="no2", unit="mol/m2")
    close(call(compare_rasters, tmp_path, raster=column, baseline=[moles], how="ratio"), 2, 1e-5)
    with pytest.raises(InputError, match="ground level"):
        call(compare_rasters, tmp_path, raster=column, baseline=[replace(moles, unit="ug/m3")])
    people = [layer(tmp_path, f"p{cell}", [[5]], role="population", unit="people", cell=cell) for cell in (100, 200)]
    with pytest.raises(InputError, match="never resampled"):
        call(compare_rasters, tmp_path, raster=people[0], baseline=people[1:])


@pytest.mark.parametrize(("most_values", "tolerance"), [(zonal.MOST_VALUES, 1e-6), (50, 0.85 / 256)])
def test_statistics_agree_with_numpy(tmp_path, monkeypatch, most_values, tolerance):
    monkeypatch.setattr(zonal, "MOST_VALUES", most_values)
    found = call(zonal_statistics, tmp_path, tile_size=8, raster=ndvi(tmp_path, NOISE, None), percentile=95)
    expected = {"mean": NOISE.mean(), "min": NOISE.min(), "max": NOISE.max(), "std": NOISE.std()}
    expected |= {"median": np.median(NOISE), "percentile": np.percentile(NOISE, 95), "observed_pct": 100}
    assert {name: found.fields[name].value for name in expected} == pytest.approx(expected, abs=tolerance)
    assert "Only counts add up" in found.fields["sum"].reason
    assert any("1/256" in note for note in found.assumptions) == (most_values == 50)


def test_zones_take_shares_of_cells_and_unknown_is_not_zero(tmp_path):
    people = layer(tmp_path, "people", [[10, 20, GAP]], role="population", unit="people")
    shapes = [box(-150, -100, 150, 0), box(150, -100, 200, 0), box(200, -100, 300, 0)]
    found = call(zonal_statistics, tmp_path, raster=people, zones=features(shapes, name=list("ABC"))).fields
    np.testing.assert_allclose(found["rows"].rows["sum"], [20, 10, GAP], atol=1e-3)
    np.testing.assert_allclose(found["rows"].rows["observed_pct"], [50, 100, 0], atol=1e-2)
    assert found["sum"].value == pytest.approx(30, abs=1e-3)
    with pytest.raises(InputError, match="does not overlap"):
        call(zonal_statistics, tmp_path, raster=people, zones=features([box(9000, 0, 9100, 100)]))


def test_footprints_points_and_classes(tmp_path):
    dem = layer(tmp_path, "dem", [[5, 15, 25, 45]], role="dem", unit="m")
    high = call(footprint, tmp_path, layer=dem, breaks=[10, 20])
    found = call(zonal_statistics, tmp_path, raster=dem, footprint=high).fields
    assert found["by_band"].rows["mean"].tolist() == pytest.approx([15, 35])
    nowhere = call(footprint, tmp_path, layer=dem, above=99)
    assert call(zonal_statistics, tmp_path, raster=dem, footprint=nowhere).fields["mean"].value is None

    points = features([Point(150, -50), Point(900, -50), None], role="places")
    found = call(zonal_statistics, tmp_path, raster=dem, zones=points).fields
    np.testing.assert_array_equal(found["rows"].rows["value"], [15, GAP, GAP])

    cover = layer(tmp_path, "cover", [[1, 3, 3]], role="land_cover", legend={1: "crops", 3: "forest"})
    found = call(zonal_statistics, tmp_path, raster=cover).fields
    assert (found["commonest"].value, found["mean"].value) == ("forest", None)
