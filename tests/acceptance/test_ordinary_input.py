"""Input as an officer would make it, with answers worked out by hand."""

import geopandas
import pytest
import shapely

import aftermap
from tests.builders import METRES, line, write_features, write_raster
from tests.village import about

UTM = {"crs": "EPSG:32632"}


def figures(*data, **options):
    return {name: figure.value for name, figure in aftermap.assess(*data, **options).figures.items()}


@pytest.fixture
def severed(tmp_path):
    """A road from a hospital at 0 to 5 km, under water from 3 to 3.2 km."""
    write_features(tmp_path / "roads.gpkg", [line((0, 0), (5000, 0))])
    write_features(tmp_path / "hospitals.gpkg", [shapely.Point(0, 10)], name=["General"])
    write_features(tmp_path / "flood.gpkg", [shapely.box(3000, -500, 3200, 500)])
    return tmp_path


def test_a_ward_on_both_sides_of_the_water_is_partly_cut_off(severed):
    write_features(severed / "population.gpkg", [shapely.box(0, -200, 5000, 200)], pop=[500])
    assert figures(severed)["people_cut_off"] == about(200)


@pytest.mark.parametrize("name", ["villages", "districts"])
def test_counts_on_places_or_zones_stand_in_for_a_population(severed, name):
    shapes = [shapely.Point(x, 20) for x in (1000, 3100, 4000)]
    shapes = shapely.buffer(shapes, 10) if name == "districts" else shapes
    write_features(severed / f"{name}.gpkg", shapes, name=["A", "B", "C"], population=[1, 20, 300])
    result = figures(severed)
    assert (result["people_exposed"], result["people_cut_off"]) == (about(20), about(320))


def test_the_area_clips_closed_roads(severed):
    write_features(severed / "area.gpkg", [shapely.box(-100, -900, 3050, 900)])
    assert figures(severed)["road_km_closed"] == about(0.05)


def test_lines_that_cross_at_round_coordinates_share_no_vertex(tmp_path):
    x, y = 500_000, 5_000_000
    write_features(
        tmp_path / "roads.gpkg", [line((x, y), (x + 2000, y)), line((x + 1000, y - 1000), (x + 1000, y + 1000))], **UTM
    )
    write_features(tmp_path / "hospitals.gpkg", [shapely.Point(x, y)], name=["General"], **UTM)
    write_features(tmp_path / "population.gpkg", [shapely.Point(x + 1000, y + 900)], pop=[7], **UTM)
    write_features(tmp_path / "flood.gpkg", [shapely.box(x + 1900, y - 50, x + 2100, y + 50)], **UTM)
    assert figures(tmp_path, settings={"road_crossings": "overpass"})["people_never_connected"] == 7
    assert figures(tmp_path)["people_never_connected"] == 0


def test_nobody_leaks_between_large_cells_of_one_grid(tmp_path):
    grid = {"cell": 1000, "west": 400_000, "north": 6_000_000, **UTM}
    write_raster(tmp_path / "flood.tif", [[1, 0], [0, 0]], dtype="uint8", **grid)
    write_raster(tmp_path / "population.tif", [[0, 1e5], [1e5, 1e5]], **grid)
    result = figures(tmp_path)
    assert [result[f"people_{state}"] for state in ("exposed", "unobserved", "unexposed")] == [0, 0, 300_000]


@pytest.mark.parametrize("text", ['[layers]\nflood = "a.gpkg"', '[layers.flood]\npath = "a.gpkg"'])
def test_an_event_file_may_list_layers_by_role(tmp_path, text):
    write_features(tmp_path / "a.gpkg", [shapely.box(0, 0, 1000, 500)])
    (tmp_path / "event.toml").write_text(text, encoding="utf-8")
    assert figures(tmp_path)["affected_area_km2"] == about(0.5)


def test_a_geodataframe_may_have_numbered_and_spare_geometry_columns():
    flood = geopandas.GeoDataFrame({0: [1]}, geometry=[shapely.box(0, 0, 1000, 500)], crs=METRES)
    assert figures(layers={"flood": flood.assign(middle=flood.centroid)})["affected_area_km2"] == about(0.5)
