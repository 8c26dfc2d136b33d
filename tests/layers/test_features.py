import json
import zipfile

import pytest
import shapely
from shapely import Point, box

from aftermap.core.errors import InputError
from aftermap.layers.describe import describe_layer
from aftermap.layers.loading import read_event
from tests.builders import line, write_features, write_raster
from tests.layers.reading_helpers import read, said, written

POLYGONS = [box(0, 0, 1000, 1000), box(1000, 0, 2000, 1000)]
POINTS = [Point(0, 0), Point(10, 10)]
LINES = [line((0, 0), (100, 0)), line((100, 0), (200, 0))]
NAMED = {"name": ["A", "B"]}
PCODES = {"ADM1_EN": ["X", "X"], "ADM1_PCODE": ["NA1", "NA1"], "ADM2_EN": ["A", "B"], "ADM2_PCODE": ["0101", "0102"]}


def geojson(path, *geometries):
    features = [{"type": "Feature", "properties": {}, "geometry": shape.__geo_interface__} for shape in geometries]
    return written(path, json.dumps({"type": "FeatureCollection", "features": features}))


@pytest.mark.parametrize(
    ("name", "shapes", "columns", "role"),
    [
        ("flood_extent_district5", POLYGONS, {}, "flood"),
        ("Inundation2021", POLYGONS, {}, "flood"),
        ("flood_zones", POLYGONS, NAMED, "flood"),
        ("flood_in_aoi", POLYGONS, {}, "flood"),
        ("flood_aoi", POLYGONS, {}, "area"),
        ("aoi", POLYGONS, PCODES, "area"),
        ("study_area", POLYGONS, {}, "area"),
        ("flooded_buildings", POLYGONS, {}, "buildings"),
        ("flooded_districts", POLYGONS, NAMED, "zones"),
        ("health_zones", POLYGONS, NAMED, "zones"),
        ("admin2", POLYGONS, NAMED, "zones"),
        ("districts", POLYGONS, NAMED | {"population": [1, 2]}, "zones"),
        ("population_by_district", POLYGONS, NAMED | {"pop2020": [1, 2]}, "population"),
        ("clouds", POLYGONS, {}, "not_observed"),
        ("flood_risk", POLYGONS, {}, None),
        ("non_flooded", POLYGONS, {}, None),
        ("Floods_Metadata", POLYGONS, {}, None),
        ("flood_reports", POINTS, {}, None),
        ("evacuation_centres", POINTS, {"amenity": ["school"] * 2}, "shelters"),
        ("villages", POINTS, {"population": [1, 2]}, "places"),
        ("affected_roads", LINES, {}, "roads"),
        ("rivers", LINES, {}, None),
        ("a", LINES, {"highway": ["primary", "track"]}, "roads"),
        ("a", POINTS, {"amenity": ["school", "bank"]}, "facilities"),
        ("a", POINTS, {"Tipo": ["Escuela", "Centro de salud"]}, "facilities"),
        ("a", POLYGONS, {"building": ["yes", "house"]}, "buildings"),
        ("a", POLYGONS, PCODES, "zones"),
        ("a", POLYGONS, NAMED, "zones"),
        ("a", POLYGONS, {"event_type": ["5-Flood"] * 2, "notation": ["Flooded area"] * 2}, "flood"),
        ("a", POLYGONS, {}, None),
    ],
)
def test_roles(tmp_path, name, shapes, columns, role):
    layer = read(write_features(tmp_path / f"{name}.geojson", shapes, **columns))
    assert layer.role == role
    assert role or "--layer ROLE=" in layer.warnings[0]


def test_the_deepest_level_names_a_zone(tmp_path):
    layer = read(write_features(tmp_path / "a.gpkg", POLYGONS, name=["own", "own"], **PCODES))
    assert (layer.texts("name"), layer.texts("code")) == (["A", "B"], ["0101", "0102"])
    assert layer.texts("source_name") == ["own", "own"]


def test_openstreetmap_roads(tmp_path):
    path = write_features(
        tmp_path / "a.gpkg",
        LINES * 3,
        highway=["['unclassified', 'primary']", "trunk_link", "motorway", "residential", None, None],
        oneway=["-1", "yes", None, "no", None, None],
        maxspeed=["30 mph", "['50', '30']", "none", None, None, None],
        other_tags=['"bridge"=>"viaduct","layer"=>"1"', '"tunnel"=>"yes"', None, None, '"railway"=>"rail"', None],
    )
    rows = read(path).rows
    assert list(rows["road_class"]) == ["primary", "trunk", "motorway", "residential", "railway", "not_a_road"]
    assert list(rows["one_way"]) == [-1, 1, 1, 0, 0, 0]
    assert (list(rows["bridge"][:2]), list(rows["tunnel"][:2]), rows["level"][0]) == ([True, False], [False, True], 1)
    assert list(rows["speed_kmh"][:2]) == pytest.approx([48.28032, 30])


def test_geofabrik_one_way_letters(tmp_path):
    path = write_features(tmp_path / "a.shp", [*LINES, LINES[0]], fclass=["primary"] * 3, oneway=list("BFT"))
    assert list(read(path).rows["one_way"]) == [0, 1, -1]


@pytest.mark.parametrize(
    "columns",
    [
        {"flooded": [True, False]},
        {"FLOODED": ["Yes", "No"]},
        {"class": ["flood", "dry land"]},
        {"status": ["Affected", "Not flooded"]},
        {"DN": [1, 0]},
        {"event_type": ["5-Flood", "6-Mass Movement"]},
    ],
)
def test_only_flooded_polygons_are_flood(tmp_path, columns):
    layer = read_event([write_features(tmp_path / "flood.geojson", POLYGONS, **NAMED, **columns)]).find("flood")
    assert layer.texts("name") == ["A"] and "left out" in said(layer)


def test_a_river_flood_is_not_a_river(tmp_path):
    assert len(read(write_features(tmp_path / "flood.geojson", POLYGONS, type=["river", "coastal"]))) == 2


def test_clouds_in_a_flood_map_are_not_observed(tmp_path):
    event = read_event([write_features(tmp_path / "flood.geojson", POLYGONS, **NAMED, **{"class": ["flood", "cloud"]})])
    assert (event.find("flood").texts("name"), event.find("not_observed").texts("name")) == (["A"], ["B"])


@pytest.mark.parametrize("columns", [{"depth_cm": [50, 200]}, {"value": ["0.25 - 0.75", "> 2"]}])
def test_depth_polygons(tmp_path, columns):
    layer = read(write_features(tmp_path / "flood_depth.geojson", POLYGONS, **columns))
    assert (list(layer.rows["depth_m"]), layer.units) == ([0.5, 2], {"depth_m": "m"})


def test_several_counts_are_ambiguous(tmp_path):
    path = write_features(tmp_path / "population.geojson", POLYGONS, pop2010=[1, 2], pop2020=[3, 4])
    with pytest.raises(InputError, match="pop2010 and pop2020"):
        read(path)
    assert read(path, columns={"people": "pop2020"}).rows["people"].sum() == 7


def test_lines_cannot_be_a_flood(tmp_path):
    with pytest.raises(InputError, match=r"holds lines.*needs polygons"):
        read(write_features(tmp_path / "a.geojson", LINES), role="flood")


def test_a_mixed_export_is_split(tmp_path):
    path = write_features(
        tmp_path / "export.geojson", [LINES[0], POLYGONS[0]], highway=["track", None], building=[None, "yes"]
    )
    assert {layer.role: len(layer) for layer in read_event([path]).layers} == {"roads": 1, "buildings": 1}


def test_a_bow_tie_is_repaired(tmp_path):
    layer = read(geojson(tmp_path / "flood.json", shapely.Polygon([(0, 0, 5), (2, 2, 5), (2, 0, 5), (0, 2, 5)])))
    assert layer.geometries[0].area == 2 and not layer.geometries[0].has_z and "repaired" in said(layer)


def test_the_antimeridian_is_cut_before_repair(tmp_path):
    notched = shapely.Polygon([(179, 0), (-179, 0), (-179, 2), (179, 2), (179.5, 1), (178, 1)])
    layer = read(geojson(tmp_path / "flood.geojson", notched))
    assert layer.geometries[0].area == pytest.approx(4.25) and not layer.assumptions


@pytest.mark.parametrize(("shape", "cause"), [(box(10, 120, 11, 121), "swapped"), (box(5e5, 5e6, 6e5, 6e6), "range")])
def test_impossible_coordinates(tmp_path, shape, cause):
    with pytest.raises(InputError, match=cause):
        read(geojson(tmp_path / "flood.geojson", shape))


def test_a_shapefile_in_metres_needs_its_prj(tmp_path):
    path = write_features(tmp_path / "flood.shp", POLYGONS)
    path.with_suffix(".prj").unlink()
    with pytest.raises(InputError, match="State the CRS"):
        read(path)


@pytest.mark.parametrize("name", ["flood.shp", "flood.dbf", "flood.gpkg", "flood.geojson", "flood.json"])
def test_a_file_cut_short_is_an_error(tmp_path, name):
    write_features(tmp_path / name.replace(".dbf", ".shp"), POLYGONS * 20, name=["A", "B"] * 20)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 3 // 4])
    with pytest.raises(InputError, match=r"flood\..*cut short"):
        read_event([tmp_path])


def test_no_features_is_an_error(tmp_path):
    with pytest.raises(InputError, match="has no features"):
        read(geojson(tmp_path / "flood.geojson"), found=True)


@pytest.mark.parametrize("folder", ["plain", "Flut! 2021 #2; süd", "a!b"])
def test_any_folder_name_and_a_nested_zip(tmp_path, folder):
    (tmp_path / "made").mkdir()
    for name in ("flood.shp", "hochwasser.gpkg", "inundation.geojson"):
        write_features(tmp_path / "made" / name, POLYGONS)
    write_raster(tmp_path / "made" / "water_mask.tif", [[0, 1]])
    shapefile = (tmp_path / "made").rename(tmp_path / folder) / "flood.shp"
    with zipfile.ZipFile(tmp_path / folder / "download.zip", "w") as archive:
        for part in shapefile.parent.glob("flood.*"):
            archive.write(part, f"inner/{part.name}")
    assert [(layer.role, describe_layer(layer)["count"]) for layer in read_event([tmp_path]).layers] == [
        ("flood", 2)
    ] * 5


@pytest.mark.parametrize(("old", "new", "cause"), [("3.0", "null", "feature 2"), ('"Feature"', '"x"', "1 of its 2")])
def test_a_malformed_feature_is_not_dropped(tmp_path, old, new, cause):
    path = geojson(tmp_path / "flood.geojson", box(0, 0, 1, 1), box(2, 2, 3, 3))
    written(path, path.read_text(encoding="utf-8").replace(old, new, 1))
    with pytest.raises(InputError, match=cause):
        read(path)
