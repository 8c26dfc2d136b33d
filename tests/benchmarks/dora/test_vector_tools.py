import csv
import hashlib
import json
import math
from pathlib import Path

import geopandas as gpd
import numpy as np
import pyproj
import pytest
import shapely
from affine import Affine
from shapely import LineString, MultiPolygon, Point, box

from aftermap.benchmarks.dora.tools.raster_files import write_raster
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.tools.vector_files import read_aware, utm_zone, write_layer
from aftermap.benchmarks.dora.toolset import DoraDialect, dora_tools
from aftermap.spatial.pairing import nearest_pairs, overlap_groups

approx = pytest.approx
TO_LONLAT = pyproj.Transformer.from_crs(32636, 4326, always_xy=True).transform


class Desk:
    def __init__(self, folder):
        self.folder, self.space, self.count = folder, Space(folder / "out", [folder]), 0

    def layer(self, shapes, crs=None, name=None, **columns):
        self.count += 1
        path = self.folder / (name or f"layer{self.count}.geojson")
        table = gpd.GeoDataFrame(columns, geometry=list(shapes), crs=crs)
        table.to_file(path) if crs else path.write_text(table.to_json(drop_id=True))
        return str(path)

    def raster(self, crs="EPSG:32636"):
        grid = Affine(10, 0, 500000, 0, -10, 1000)
        return write_raster(self.folder / "grid.tif", np.zeros((4, 5), "uint8"), crs=crs, transform=grid)

    def raw(self, tool, *values, **named):
        names = dora_tools()[tool].arguments.model_fields
        return DoraDialect(self.space).call(tool, {**dict(zip(names, values, strict=False)), **named})

    def __call__(self, tool, *values, **named):
        result = self.raw(tool, *values, **named)
        declared = {"tool", *dora_tools()[tool].returns}
        assert set(result) <= declared if tool == "vec.centroid" else set(result) == declared, result
        return result


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def properties(path):
    return [feature["properties"] for feature in json.loads(Path(path).read_text("utf-8"))["features"]]


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def h6(text):
    return hashlib.md5(text.encode()).hexdigest()[:6]


@pytest.mark.parametrize("crs", [None, 4326, 32636])
def test_a_written_layer_reads_the_same_from_memory_from_disk_and_by_gdal(desk, crs):
    holed = box(0, 0, 9, 9) - box(1, 1, 2, 2)
    shapes = [Point(0.1, 1e-9), LineString([(0, 0), (1, 2)]), holed, box(0, 0, 1, 1), MultiPolygon([holed]), None]
    columns = {"n": range(6), "50%b": [0.5, None] * 3, "s": ['a,"|;', "é", None] * 2, "b": [True, False] * 3}
    path = write_layer(desk.space, gpd.GeoDataFrame(columns, geometry=shapes, crs=crs), "x")
    assert Path(path).name == f"x_{h6('6|n|50%b|s|b|geometry')}.geojson"
    by_gdal = gpd.read_file(path)
    for layer in (read_aware(desk.space, path), read_aware(Desk(desk.folder).space, path)):
        assert layer.crs == crs and list(layer.geometry) == shapes
        assert layer.to_json() == by_gdal.set_crs(crs, allow_override=True).to_json()
        assert list(layer) == ["id"] * (crs is None) + [*columns, "geometry"]


@pytest.mark.parametrize(
    "texts",
    [
        ["POINT (1 -2e-7)", "POINT (3 4)"],
        ["POINT Z (1 2 3)", "POINT Z (3 4 5)"],
        ["LINESTRING (0 0, 1 1)", "LINESTRING EMPTY", "LINESTRING (2 2, 3 3, 4 5)"],
        ["MULTIPOINT (0 0, 1 1)", None],
        ["MULTILINESTRING ((0 0, 1 1), (2 2, 3 3))", "MULTILINESTRING ((5 5, 6 6))"],
        ["POLYGON ((0 0, 9 0, 0 9, 0 0), (1 1, 2 1, 1 2, 1 1))", "POLYGON ((0 0, 1 0, 0 1, 0 0))"],
        ["MULTIPOLYGON (((0 0, 9 0, 0 9, 0 0), (1 1, 2 1, 1 2, 1 1)), ((7 7, 8 7, 7 8, 7 7)))"] * 2,
    ],
)
@pytest.mark.parametrize("extra", ["text", {"geometry": {"type": "Point", "coordinates": [8, 9]}}])
def test_layers_of_one_type_are_read_exactly(desk, texts, extra):
    shapes = [None if text is None else shapely.from_wkt(text) for text in texts]
    features = [{"properties": {"x": extra}, "geometry": getattr(each, "__geo_interface__", None)} for each in shapes]
    path = desk.folder / "plain.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}, indent=1))
    layer = read_aware(desk.space, str(path))
    assert list(layer.geometry) == shapes and list(layer.x) == [extra] * len(shapes)


def test_uneven_features_get_the_columns_that_gdal_gives(desk):
    point = {"type": "Point", "coordinates": [1, 2, 3]}
    features = [{"type": "Feature", "properties": each, "geometry": point} for each in ({"b": 1}, {"z": "x", "b": 2.5})]
    path = desk.folder / "uneven.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    assert (
        read_aware(desk.space, str(path)).to_json() == gpd.read_file(path).set_crs(None, allow_override=True).to_json()
    )


@pytest.mark.parametrize("text", [None, "", "[]", '{"type": "FeatureCollection", "features": [{"geometry"', "{}"])
def test_a_missing_or_broken_file_is_an_error_that_names_it(desk, text):
    path = desk.folder / "bad.geojson"
    if text is not None:
        path.write_text(text)
    assert "bad.geojson" in desk.raw("vec.intersect", str(path), desk.layer([box(0, 0, 1, 1)]))["error"]


@pytest.mark.parametrize("place", [(36.9, -17.9), (-72.3, 18.5), (6.0, 50.0)])
def test_the_utm_zone_is_that_of_geopandas(place):
    layer = gpd.GeoDataFrame(geometry=[Point(place)], crs=4326)
    assert utm_zone(layer) == layer.estimate_utm_crs()


def test_intersect_merges_overlaps_but_not_neighbours(desk):
    a = desk.layer([box(0, 0, 2, 2), box(4, 0, 6, 2), box(1, 0, 4, 2), box(0, 9, 1, 11)], id=[1, 2, 3, 4])
    b = desk.layer([box(0, 1, 9, 9)], id=[7], pixel_size_m=[0.5])
    result = desk("vec.intersect", a, b)
    assert [result[f"intersect{key}_count"] for key in ("ion", "ing_a", "ing_b")] == [2, 2, 1]
    assert (result["intersection_area_px2"], result["intersection_area_m2"]) == (6, 1.5)
    pieces = properties(result["intersection_path"])
    assert [(each["id_1"], each["id_2"], each["area_px2"]) for each in pieces] == [(3, 7, 4), (2, 7, 2)]


def test_intersect_keeps_the_dimension_of_a(desk):
    points, square = desk.layer([Point(1, 1), Point(5, 5), Point(0, 1)]), desk.layer([box(0, 0, 2, 2)])
    assert desk("vec.intersect", points, square)["intersection_count"] == 2
    reverse = desk("vec.intersect", square, points)
    assert (reverse["intersection_count"], reverse["intersection_area_m2"]) == (0, None)
    assert "mixes" in desk.raw("vec.intersect", desk.layer([Point(1, 1), box(0, 0, 1, 1)]), square)["error"]
    assert desk.raw("vec.intersect", desk.layer([]), square, 2)["intersection_area_m2"] == 0


def test_intersect_measures_degrees_in_utm(desk):
    square = box(500000, 1000, 500100, 1100)
    degrees = desk.layer(gpd.GeoSeries([square], crs=32636).to_crs(4326), 4326)
    result = desk("vec.intersect", degrees, desk.layer([box(500050, 0, 501000, 2000)], 32636), 2)
    assert (result["intersection_area_m2"], result["intersection_area_px2"]) == approx((5000, 1250), rel=1e-4)


def test_indexed_searches_agree_with_trying_every_pair():
    corners = np.random.default_rng(1).integers(0, 40, (2, 150))
    boxes = shapely.box(*corners, *(corners + np.random.default_rng(2).integers(1, 5, (2, 150))))
    distances = shapely.distance(boxes[:50, None], boxes[50:])
    for count in (1, 4, 200):
        expected = np.argsort(distances, axis=1, kind="stable")[:, :count]
        assert nearest_pairs(boxes[:50], boxes[50:], count)[1].tolist() == expected.ravel().tolist()
    linked = shapely.area(shapely.intersection(boxes[:, None], boxes)) > 0
    for _ in range(8):
        linked = linked @ linked
    group = overlap_groups(boxes)
    assert ((group[:, None] == group) == linked).all()


def test_nearest(desk):
    a = desk.layer([Point(0, 0), Point(), Point(10, 0)])
    b = desk.layer([Point(3, 4), box(12, -1, 13, 1), Point(-3, 4)], id=[5, 6, 7], pixel_size_m=[None, 2, 2])
    result = desk("vec.nearest", a, b, topk=2)
    keys = ("distance_px", "distance_m", "nearest_a_id", "nearest_b_id", "pair_count")
    assert [result[key] for key in keys] == [2, 4, 3, 6, 4]
    assert Path(result["table_path"]).name == f"vec_nearest_table_{h6(f'{a}|{b}')}.csv"
    table = rows(result["table_path"])
    assert [row["b_id"] + row["rank"] for row in table] == ["51", "72", "61", "52"]
    assert table[2]["b_nearest_x"] == "12.0" and len(properties(result["links_geojson"])) == 4
    assert desk.raw("vec.nearest", a, desk.layer([]))["pair_count"] == 0


def test_point_in_polygon_and_clip(desk):
    points = desk.layer([Point(0, 1), Point(1.5, 1.5), Point(2.5, 2.5)])
    squares = desk.layer([box(0, 0, 2, 2), box(1, 1, 3, 3)], zone=["a", "b"])
    matches = desk("vec.point_in_polygon", points, squares, "zone")["matches"]
    assert matches == [{"point_index": 1, "polygon_ids": ["a", "b"]}, {"point_index": 2, "polygon_ids": ["b"]}]
    assert desk("vec.point_in_polygon", points, squares, "other")["matches"][1]["polygon_ids"] == [1]
    clipped = gpd.read_file(desk("vec.clip", squares, desk.layer([box(2, 0, 9, 9)]))["clip_path"])
    assert dict(zip(clipped.zone, shapely.area(clipped.geometry.array), strict=True)) == {"a": 0, "b": 2}


def test_buffers(desk):
    circle = 32 * math.sin(math.pi / 32)
    result = desk("vec.buffer", desk.layer([Point(0, 0)], name="p.geojson", pixel_size_m=[0.5]), 50)
    signature = "1|pixel_size_m|geometry|buffer_input_m|buffer_used_units"
    assert Path(result["buffer_path"]).name == f"p_buffer_50.0m_{h6(signature)}.geojson"
    assert gpd.read_file(result["buffer_path"]).geometry[0].area == approx(circle * 100**2)
    buffers = desk("vec.kbuffer", desk.layer([Point(33, 10)], 4326), [10, 20])["buffers"]
    areas = [gpd.read_file(each["buffer_path"]).to_crs(32636).area[0] for each in buffers]
    assert areas == approx([circle * 100, circle * 400])


@pytest.mark.parametrize("suffix", [".shp", ".gpkg"])
def test_the_buffer_of_another_format_keeps_its_suffix_and_can_be_read(desk, suffix):
    path = desk("vec.buffer", desk.layer([Point(500000, 0)], 32636, f"p{suffix}"), 10)["buffer_path"]
    assert path.endswith(suffix)
    assert Desk(desk.folder)("vec.perimeter", path)["total_perimeter_m"] == approx(1280 * math.sin(math.pi / 64))


def test_largest_and_centroid_trust_stored_areas(desk):
    shapes = [box(0, 0, 4, 2), box(4, 8, 6, 10)]
    stored = desk.layer(shapes, id=[1, 2], pixel_count=[8, 4], area_m2=[1.0, 9.0])
    assert desk("vec.max_polygon", stored)["topk_polygons"] == [{"id": 2, "pixel_count": 4, "area_m2": 9}]
    measured = desk("vec.max_polygon", desk.layer(shapes), 3)
    assert (measured["max_area_m2"], measured["max_pixel_count"]) == (72, None)
    centre = desk("vec.centroid", stored, -1)
    assert (centre["feature_idx"], centre["pixel_row"], centre["pixel_col"]) == (1, 9, 5)
    assert "error" in desk.raw("vec.centroid", stored, 2)


def test_between_pixels_and_the_world(desk):
    centre = desk("vec.centroid", desk.layer([Point(500025, 985)], 32636), 0, desk.raster())
    assert (centre["longitude"], centre["latitude"]) == approx(TO_LONLAT(500025, 985))
    assert (centre["pixel_row"], centre["pixel_col"]) == approx((1.5, 2.5))
    corner = desk("vec.pixel_to_world", desk.raster(), 100, 0)
    assert (corner["longitude"], corner["latitude"], corner["crs"]) == (approx(33), approx(0), "EPSG:32636")
    bare = desk("vec.pixel_to_world", desk.raster(None), 1, 2)
    assert (bare["longitude"], bare["latitude"], bare["crs"]) == (500020, 990, "unknown")


def test_lengths(desk):
    line, holed = [LineString([(0, 0), (3, 4)])], desk.layer([box(0, 0, 9, 9) - box(1, 1, 2, 2)])
    result = desk("vec.length", desk.layer(line, name="l.geojson", ref=['=1,"2"']), 2)
    assert rows(result["table_path"]) == [{"ref": '\'=1,"2"', "id": "1", "length_m": "10.0"}]
    assert desk("vec.length", desk.layer(line, 2263), 9)["total_length_m"] == approx(5 * 1200 / 3937)
    assert "pixel_size_m" in desk.raw("vec.length", desk.layer(line, pixel_size_m=[1]))["error"]
    assert "polygons" in desk.raw("vec.length", holed, 1)["error"]
    assert desk("vec.perimeter", holed, 0.5)["total_perimeter_m"] == 20


def test_filters(desk):
    path = desk.layer([box(0, 0, 2, 2)] * 3, pixel_size_m=[1, None, 2], kind=["Inn, Bar", "barn", None], ok=[False] * 3)
    kept = properties(desk("vec.filter_by_area", path, 16, 3)["vector_path"])
    assert [(each["area_m2"], each["pixel_size_m"]) for each in kept] == [(36, 3), (16, 2)]
    assert desk("vec.filter_by_attribute", path, "properties.kind", [" BAR"])["total_filtered"] == 1
    assert desk("vec.filter_by_attribute", path, "ok", ["false"])["total_filtered"] == 3
    unknown = desk.raw("vec.filter_by_attribute", path, "no", [])
    assert unknown["inputs"]["available_attributes"] == ["pixel_size_m", "kind", "ok"]
    near = desk("vec.filter_by_distance", desk.layer([Point(0, 1), Point(0, 2)]), 0, 0, 2e5)
    assert (near["total_filtered"], near["farthest_distance_m"]) == (1, approx(6371000 * math.pi / 180))


def test_new_shapes(desk):
    points = desk.layer([Point(0, 0), Point(4, 0), Point(0, 4)], 32636)
    hull = desk("vec.convex_hull", points, "mine.geojson")
    assert (hull["area_m2"], hull["vertex_count"], Path(hull["output_path"]).name) == (8, 4, "mine.geojson")
    cells = desk("vec.voronoi", points, desk.layer([box(0, 0, 5, 1)], 32636))
    assert sorted(gpd.read_file(cells["output_path"]).area) == [2, 3]
    squares = desk.layer([box(n, 0, n + 1, 1) for n in range(4)], kind=["b", "a", "b", None], n=[None, 1, 2, 3])
    merged = desk("vec.dissolve", squares, "kind")["output_path"]
    assert properties(merged) == [{"kind": "a", "n": 1}, {"kind": "b", "n": 2}]
    assert read_aware(desk.space, merged).crs == 4326
    assert desk("vec.dissolve", squares, "unknown")["output_count"] == 1
    simpler = desk("vec.simplify", desk.layer([LineString([(0, 0), (1, 0.1), (2, 0)]), Point(0, 0)]), 0.5)
    assert (simpler["input_vertex_count"], simpler["output_vertex_count"]) == (3, 2)


def test_places_by_name(desk):
    path = str(desk.folder / "places.geojson")
    names = {"name": ["City Clinic", None, "School (old"]}
    Path(path).write_text(gpd.GeoDataFrame(names, geometry=[Point(1, 2)] * 3).to_json(drop_id=True), "utf-8")
    found = desk("poi.search_by_name", path, "clinic")
    details = {"name": "City Clinic", "geometry_type": "Point"}
    assert found["results"] == [{"name": "City Clinic", "latitude": 2, "longitude": 1, "properties": details}]
    assert properties(found["output_path"]) == [{"name": "City Clinic", "properties": details}]
    assert desk("poi.search_by_name", path, "clinic", True)["output_path"] == "None"
    counts = {name: desk("poi.to_vector", path, name)["count"] for name in ("CLINIC|school", "(old", "(c+)+")}
    assert list(counts.values()) == [2, 1, 0]
    assert read_aware(desk.space, desk("poi.to_vector", path)["vector_path"]).crs == 4326
    assert desk.raw("poi.to_vector", desk.layer([]))["status"] == "stub"


def test_places_onto_a_raster(desk):
    places = desk.layer([Point(TO_LONLAT(x, 985)) for x in (500025, 499995, 500055)], n=[1, 2, 3])
    result = desk("poi.world_to_pixel", places, desk.raster())
    assert [feature["geometry"]["coordinates"] for feature in result["features"]] == [[2, 1], [0, 1]]
    assert result["image_bounds"] == {"left": 500000, "right": 500050, "bottom": 960, "top": 1000}
    assert (result["filtered_points"], result["features"][0]["properties"]["pixel_size_m"]) == (1, 0.8)
    written = json.loads(Path(result["output_path"]).read_text("utf-8"))
    assert written["features"] == result["features"] and written["metadata"]["total_input_points"] == 3
    assert desk("poi.world_to_pixel", desk.layer([Point(30, 5)]), desk.raster())["features"] == []


def test_loop_records(desk):
    samples = [("inn, bar", {"1": 3}), ("inn", {"1": 1}), ("Bar", {"1": 9, "2": 200}), (None, {}), ("x", {"11": 1})]
    data = [{"item": {"properties": {"types": kind}}, "last_obs": {"pixel_values": at}} for kind, at in samples]
    assert desk("poi.filter_by_damage", data)["filtered_results"] == [data[0], data[2]]
    assert desk("poi.filter_by_intact", data)["filtered_results"] == [data[1]]
    assert desk("poi.filter_by_attribute", data, "types", ["bar"])["filtered_results"] == [data[0]]
    groups = desk("poi.group_by", data, "item.properties.types", "damage_class", return_sum=True)["groups"]
    assert groups == {"inn": {"count": 2, "sum": 4}, "Bar": {"count": 1, "sum": 2}, "x": {"count": 1, "sum": 1}}


def test_exposure(desk):
    damage = [{"name": name, "max": level, "type": "a, b"} for name, level in zip("pqrs", (2, 3, 1, 4), strict=True)]
    people = [{"name": name, "max": count} for name, count in zip("pqrp", (99, 5, 50, 5), strict=True)]
    result = desk("poi.damage_population_exposure", damage, people, allowed_types=[" b", "b"])
    assert [(each["name"], each["population_value"]) for each in result["exposed_pois"]] == [("q", 5), ("p", 5)]
    assert (result["allowed_types"], result["top_exposed_poi"]["damage_value"]) == (["b"], 3)
    assert desk("poi.damage_population_exposure", damage, people, allowed_types=["B"])["total_exposed"] == 0
