"""What counts as flooded, dry and not observed. A cell is 100 m wide: 0.01 km2."""

import numpy as np
import pytest
from pytest import approx
from scipy import ndimage
from shapely import Point, box

import aftermap
from tests.acceptance.scenes import assess, by_band, by_zone, values
from tests.builders import line, write_features, write_raster


def areas(result):
    return values(result)["affected_area_km2"], values(result)["unobserved_area_km2"]


def test_depth_bands_end_at_their_break(tmp_path):
    result = assess(flood_depth=write_raster(tmp_path / "d.tif", [[0, 0.1, 0.11, 0.5, 0.6, 1, 2, 2.5]]))
    assert by_band(result, "area") == approx(
        {"0.1 to 0.5 m": 0.02, "0.5 to 1 m": 0.02, "1 to 2 m": 0.01, "over 2 m": 0.01}
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("depth", [0.1, 0.3, 0.7])
def test_a_depth_stored_as_the_threshold_is_not_deeper_than_it(tmp_path, dtype, depth):
    path = write_raster(tmp_path / "d.tif", [[0, depth, 2]], dtype=dtype)
    assert areas(assess(flood_depth=path, settings={"min_depth_m": depth})) == approx((0.01, 0))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_polygons_with_depths_where_the_deeper_wins(tmp_path, dtype):
    shapes = [box(0, 0, 200, 100), box(100, 0, 200, 100), box(300, 0, 400, 100)]
    path = write_features(tmp_path / "d.gpkg", shapes, depth=np.array([0.4, 3, 0.1], dtype))
    assert list(by_band(assess(flood_depth=path), "area").values()) == approx([0.01, 0, 0, 0.01], abs=1e-6)


@pytest.mark.parametrize(("cells", "unobserved"), [([1, np.nan, 2], 0), ([1, np.nan, 2, 0], 0.01)])
def test_nodata_is_dry_only_in_a_depth_grid_without_zeros(tmp_path, cells, unobserved):
    assert areas(assess(flood_depth=write_raster(tmp_path / "d.tif", [cells]))) == approx((0.02, unobserved), rel=1e-5)


def test_an_extent_says_what_is_flooded_and_a_depth_grid_how_deep(tmp_path):
    result = assess(
        flood=write_raster(tmp_path / "f.tif", [[1, 1, 1, 0, 1]], dtype="uint8"),
        flood_depth=write_raster(tmp_path / "d.tif", [[0.05, 0.8, 0, 3]]),
    )
    assert {band: km2 for band, km2 in by_band(result, "area").items() if km2} == approx(
        {"depth unknown": 0.02, "0.5 to 1 m": 0.01}
    )


@pytest.mark.parametrize("given_as", ["class", "raster", "polygons"])
def test_permanent_water_is_not_flood(tmp_path, given_as):
    layers = {"flood": write_raster(tmp_path / "f.tif", [[1, 2 if given_as == "class" else 1, 0]], dtype="uint8")}
    if given_as == "raster":
        layers["permanent_water"] = write_raster(tmp_path / "w.tif", [[0, 1, 0]], dtype="uint8")
    elif given_as == "polygons":
        layers["permanent_water"] = write_features(tmp_path / "w.gpkg", [box(100, -100, 200, 0)])
    assert areas(assess(**layers)) == approx((0.01, 0), abs=1e-6)


@pytest.mark.parametrize("as_raster", [True, False])
def test_affected_wins_over_not_observed(tmp_path, as_raster):
    cloud = (
        write_raster(tmp_path / "c.tif", [[1, 1, 0]], dtype="uint8")
        if as_raster
        else write_features(tmp_path / "c.gpkg", [box(0, -100, 200, 0), box(150, -100, 200, 0)])
    )
    result = assess(
        flood=write_features(tmp_path / "f.gpkg", [box(0, -100, 100, 0)]),
        not_observed=cloud,
        population=write_raster(tmp_path / "p.tif", [[1, 20, 300]]),
        buildings=write_features(tmp_path / "b.gpkg", [box(90, -60, 110, -40), Point(150, -50), Point(250, -50)]),
    )
    found = values(result)
    assert areas(result) == approx((0.01, 0.01), rel=1e-4)
    assert [found[f"people_{x}"] for x in ("exposed", "unobserved", "unexposed")] == approx([1, 20, 300], rel=1e-4)
    assert [found[f"buildings_{x}"] for x in ("exposed", "unobserved", "unexposed")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("cells", "legend"),
    [([4, 4, 9, 4], '4 = "observed", 9 = "cloud"'), ([1, 1, 0, 1], '0 = "not observed", 1 = "observed"')],
)
def test_the_observed_class_of_a_cloud_raster_is_not_hidden(tmp_path, cells, legend):
    write_raster(tmp_path / "flood.tif", [[1, 0, 0, 0]], dtype="uint8")
    write_raster(tmp_path / "scl.tif", [cells], dtype="uint8")
    (tmp_path / "event.toml").write_text(
        f'format = 1\n[[layers]]\npath = "scl.tif"\nrole = "not_observed"\nlegend = {{ {legend} }}\n'
    )
    write_raster(tmp_path / "population.tif", [[1, 20, 300, 4000]])
    assert values(aftermap.assess(tmp_path))["people_unobserved"] == approx(300)


def test_an_area_clips_every_figure_and_is_unobserved_beyond_the_raster(tmp_path):
    result = assess(
        flood=write_raster(tmp_path / "f.tif", [[1, 1, 0]], dtype="uint8"),
        area=write_features(tmp_path / "a.gpkg", [box(150, -100, 400, 0)]),
        zones=write_features(tmp_path / "z.gpkg", [box(0, -100, 100, 0), box(100, -100, 500, 0)], name=["W", "E"]),
        population=write_raster(tmp_path / "p.tif", [[1, 20, 300, 4000, 50000]]),
        buildings=write_features(tmp_path / "b.gpkg", [Point(x, -50) for x in (50, 175, 350, 450)]),
        roads=write_features(tmp_path / "r.gpkg", [line((0, -50), (500, -50))], highway=["primary"]),
    )
    found = values(result)
    assert areas(result) == approx((0.005, 0.01), rel=1e-4)
    assert [found[f"people_{x}"] for x in ("exposed", "unexposed", "unobserved")] == approx([10, 300, 4000], rel=1e-4)
    assert (found["buildings_exposed"], found["buildings_unobserved"]) == (1, 1)
    assert (found["road_km_exposed"], found["road_km_unobserved"]) == approx((0.05, 0.1), rel=1e-4)
    # Of the whole zone: 150 of its 400 m are both in the area and on the raster.
    assert by_zone(result, "observed_pct") == approx({"E": 37.5}, rel=1e-4)


def test_patches_are_the_components_that_scipy_finds(tmp_path):
    wet = np.random.default_rng(3).random((40, 40)) < 0.5
    labels, count = ndimage.label(wet)
    result = assess(flood=write_raster(tmp_path / "f.tif", wet, dtype="uint8"))
    patches = result.table("patches.rows")
    assert values(result)["patch_count"] == count
    assert patches["area_km2"].tolist() == approx(sorted(np.bincount(labels[wet])[1:] / 100, reverse=True), rel=1e-5)
    assert patches.is_valid.all()


def test_a_patch_is_not_split_by_its_depth_bands(tmp_path):
    depth = np.random.default_rng(4).choice([0, 0.3, 0.7, 3], (30, 30))
    result = assess(flood_depth=write_raster(tmp_path / "d.tif", depth))
    assert values(result)["patch_count"] == ndimage.label(depth > 0)[1]


def test_overlapping_polygons_count_once_and_holes_not_at_all(tmp_path):
    ring = box(0, 0, 300, 300).difference(box(100, 100, 200, 200))
    result = assess(flood=write_features(tmp_path / "f.gpkg", [ring, ring, box(200, 0, 400, 100)]))
    assert (values(result)["affected_area_km2"], values(result)["patch_count"]) == approx((0.09, 1), rel=1e-4)
