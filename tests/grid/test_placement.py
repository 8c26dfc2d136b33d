"""Grids that are rotated, south-up, in pixels, in degrees, or across the antimeridian."""

import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from affine import Affine
from pytest import approx
from shapely import Point, box

import aftermap
from aftermap.core.errors import InputError
from tests.acceptance.scenes import assess, by_zone, values
from tests.builders import METRES, line, write_features, write_raster

GEOD = pyproj.Geod(ellps="WGS84")


def geodesic_km2(polygon):
    return abs(GEOD.geometry_area_perimeter(shapely.segmentize(polygon, 0.001))[0]) / 1e6


def placed(path, cells, transform, dtype):
    with rasterio.open(write_raster(path, cells, dtype=dtype), "r+") as dataset:
        dataset.transform = transform
    return path


@pytest.mark.parametrize(
    "transform",
    [Affine.rotation(30) @ Affine.scale(100, -100), Affine.scale(100, 100), Affine.scale(-100, -100)],
    ids=["rotated", "south-up", "mirrored"],
)
def test_a_grid_need_not_be_north_up(tmp_path, transform):
    found = values(
        assess(
            flood=placed(tmp_path / "f.tif", [[1, 0], [0, 0]], transform, "uint8"),
            population=placed(tmp_path / "p.tif", [[1, 20], [300, 4000]], transform, "float32"),
            buildings=write_features(tmp_path / "b.gpkg", [Point(transform @ (0.5, y)) for y in (0.5, 0.6, 1.5)]),
            roads=write_features(
                tmp_path / "r.gpkg", [line(transform @ (0, 0.5), transform @ (2, 0.5))], highway=["primary"]
            ),
        )
    )
    names = ("affected_area_km2", "people_exposed", "people_unexposed", "buildings_exposed", "road_km_exposed")
    assert [found[name] for name in names] == approx([0.01, 1, 4320, 2, 0.1], rel=1e-4)


def test_cells_in_degrees_shrink_towards_the_pole(tmp_path):
    flood = write_raster(tmp_path / "f.tif", [[1], [0], [1]], cell=1, west=20, north=70, crs="EPSG:4326", dtype="uint8")
    expected = [geodesic_km2(box(20, south, 21, south + 1)) for south in (67, 69)]
    assert assess(flood=flood).table("patches.rows")["area_km2"].tolist() == approx(expected)


def test_a_pixel_frame_is_measured_by_its_stated_size(tmp_path):
    write_raster(tmp_path / "flood.tif", [[1, 0, 1], [1, 0, 0]], crs=None, dtype="uint8")
    with pytest.raises(InputError, match="pixel_size_m"):
        aftermap.assess(tmp_path)
    write_raster(tmp_path / "population.tif", [[1, 20, 300], [4000, 0, 0]], crs=None)
    (tmp_path / "event.toml").write_text('format = 1\n[[layers]]\npath = "flood.tif"\npixel_size_m = 10\n')
    found = values(aftermap.assess(tmp_path))
    assert (found["affected_area_km2"], found["patch_count"], found["people_exposed"]) == approx((3e-4, 2, 4301))


def test_pixels_and_map_coordinates_never_mix(tmp_path):
    write_raster(tmp_path / "flood.tif", [[1, 0]], crs=None, dtype="uint8")
    write_raster(tmp_path / "population.tif", [[1, 20]], crs=METRES)
    (tmp_path / "event.toml").write_text('format = 1\n[[layers]]\npath = "flood.tif"\npixel_size_m = 10\n')
    with pytest.raises(InputError, match="pixels"):
        aftermap.assess(tmp_path)


def flood_across_180(folder, form):
    """179.99 E to 179.99 W, and 17.01 S to 17 S."""
    if form == "jumping polygon":
        ring = [(179.99, -17.01), (-179.99, -17.01), (-179.99, -17), (179.99, -17)]
        return write_features(folder / "f.geojson", [shapely.Polygon(ring)], crs=4326)
    if form == "two halves":
        return write_features(
            folder / "f.gpkg", [box(179.99, -17.01, 180, -17), box(-180, -17.01, -179.99, -17)], crs=4326
        )
    if form.endswith("polygon"):
        to_crs = 32760 if form.startswith("UTM") else None
        return write_features(folder / "f.gpkg", [box(179.99, -17.01, 180.01, -17)], crs=4326, to_crs=to_crs)
    west = 179.98 if form == "raster past 180" else -180.02
    return write_raster(
        folder / "f.tif", [[0, 1, 1, 0]], cell=0.01, west=west, north=-17, crs="EPSG:4326", dtype="uint8"
    )


@pytest.mark.parametrize(
    "form", ["jumping polygon", "two halves", "0 to 360 polygon", "UTM polygon", "raster past 180", "raster past -180"]
)
def test_a_flood_across_the_antimeridian(tmp_path, form):
    degrees = {"cell": 0.01, "west": 179.98, "north": -17, "crs": "EPSG:4326"}
    sides = [box(179.9, -17.1, 180, -16.9), box(-180, -17.1, -179.9, -16.9)]
    result = assess(
        flood=flood_across_180(tmp_path, form),
        population=write_raster(tmp_path / "p.tif", [[1, 20, 300, 4000]], **degrees),
        roads=write_features(
            tmp_path / "r.gpkg", [line((179.985, -17.005), (-179.985, -17.005))], crs=4326, highway=["primary"]
        ),
        buildings=write_features(
            tmp_path / "b.gpkg", [Point(x, -17.005) for x in (179.995, -179.995, -179.985)], crs=4326
        ),
        zones=write_features(tmp_path / "z.gpkg", sides, crs=4326, name=["east", "west"]),
    )
    found = values(result)
    assert found["affected_area_km2"] == approx(geodesic_km2(box(0, -17.01, 0.02, -17)), rel=1e-3)
    assert (found["patch_count"], found["buildings_exposed"]) == (1, 2)
    assert found["road_km_exposed"] == approx(GEOD.line_length([0, 0.02], [-17.005] * 2) / 1000, rel=1e-3)
    assert [by_zone(result, "people_exposed")[name] for name in ("east", "west")] == approx([20, 300], rel=1e-3)
    assert found["people_unexposed"] + found["people_unobserved"] == approx(4001, rel=1e-3)


def test_rasters_in_utm_60_across_the_antimeridian(tmp_path):
    utm = pyproj.Proj("EPSG:32760")
    x, y = utm(180, -17)
    grid = {"west": x - 230, "north": y, "crs": "EPSG:32760"}
    found = values(
        assess(
            flood=write_raster(tmp_path / "f.tif", [[0, 1, 1, 1, 0]] * 2, dtype="uint8", **grid),
            population=write_raster(tmp_path / "p.tif", np.full((2, 5), 10), **grid),
        )
    )
    assert found["affected_area_km2"] == approx(0.06 / utm.get_factors(180, -17).areal_scale, rel=1e-4)
    assert found["patch_count"] == 1
    assert [found[f"people_{x}"] for x in ("exposed", "unexposed", "unobserved")] == approx([60, 40, 0], abs=1e-2)
