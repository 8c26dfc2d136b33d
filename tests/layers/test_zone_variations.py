"""A zone GeoJSON as people have it gives the clean file's zones, or an error that names the cause."""

import json

import pyproj
import pytest
import shapely

from aftermap.core.errors import InputError
from tests.layers.reading_helpers import read, said, written

SQUARES = [shapely.box(7.1, 50.5, 7.2, 50.6), shapely.box(7.1, 50.6, 7.2, 50.7)]
TO_UTM = pyproj.Transformer.from_crs(4326, 25832, always_xy=True).transform


def zones(change=lambda shape: shape, people=(1200, 340), feature=lambda written: written, **members):
    features = [
        {
            "type": "Feature",
            "properties": {"name": name, "code": code, "population": count},
            "geometry": json.loads(shapely.to_geojson(change(shape))),
        }
        for name, code, count, shape in zip(("Süd", "Nord"), ("001", "002"), people, SQUARES, strict=True)
    ]
    document = {"type": "FeatureCollection", **members, "features": list(map(feature, features))}
    return json.dumps(document, ensure_ascii=False)


def in_utm(shape):
    return shapely.transform(shape, TO_UTM, interleaved=False)


def unclosed(feature):
    feature["geometry"]["coordinates"][0].pop()
    return feature


def named(crs):
    return {"type": "name", "properties": {"name": crs}}


SAME = {
    "byte-order mark": (zones(), "utf-8-sig"),
    "UTF-16": (zones(), "utf-16"),
    "Windows text": (zones(), "cp1252"),
    "clockwise": (zones(shapely.reverse),),
    "heights": (zones(shapely.force_3d),),
    "multipolygons": (zones(lambda shape: shapely.MultiPolygon([shape])),),
    "collections": (zones(lambda shape: shapely.GeometryCollection([shape, shape.centroid])),),
    "unclosed rings": (zones(feature=unclosed),),
    "one id for all": (zones(feature=lambda feature: feature | {"id": 1}),),
    "counts as text": (zones(people=("1 200", "340")),),
    "counts of mixed type": (zones(people=(1200.0, "340")),),
    "projected": (zones(in_utm, crs=named("urn:ogc:def:crs:EPSG::25832")),),
    "named degrees": (zones(crs=named("urn:ogc:def:crs:EPSG::4326")),),
    "capitals": (zones().replace('"name"', '"NAME"').replace('"population"', '"Population"'),),
}
REFUSED = {
    "metres without a CRS": (zones(in_utm), "out of range for degrees"),
    "cut short": (zones()[:-40], "cut short"),
    "coordinates as text": (zones().replace("7.2,", '"7.2",', 1), "feature 1"),
    "two files in one": (zones() + "\n" + zones(), "cut short or damaged"),
    "misspelt features": (zones().replace('"features"', '"featurs"'), "Missing 'features'"),
    "unknown CRS": (zones(in_utm, crs=named("EPSG:999999")), "CRS|crs"),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_zones(tmp_path, name):
    layer = read(written(tmp_path / "districts.geojson", *SAME[name]))
    assert (layer.role, layer.texts("name"), layer.texts("code")) == ("zones", ["Süd", "Nord"], ["001", "002"])
    assert layer.rows["people"].tolist() == [1200, 340]
    assert shapely.area(shapely.symmetric_difference(layer.geometries, SQUARES)).max() < 1e-5


@pytest.mark.parametrize("name", REFUSED)
def test_a_clear_refusal(tmp_path, name):
    text, cause = REFUSED[name]
    with pytest.raises(InputError, match=rf"districts\.geojson.*({cause})"):
        read(written(tmp_path / "districts.geojson", text))


def test_an_ambiguous_count_is_not_guessed(tmp_path):
    layer = read(written(tmp_path / "districts.geojson", zones(people=("1,200", 340))))
    assert layer.rows["people"].isna().tolist() == [True, False] and "'1,200'" in said(layer)


@pytest.mark.parametrize(
    ("ring", "square_degrees"),
    [
        ([(0, 0), (2, 2), (2, 0), (0, 2)], 2),
        ([(179, 0), (-179, 0), (-179, 1), (179, 1)], 2),
        ([(179, 0), (181, 0), (181, 1), (179, 1)], 2),
    ],
)
def test_crossed_rings_and_the_antimeridian_keep_their_area(tmp_path, ring, square_degrees):
    layer = read(written(tmp_path / "districts.geojson", zones(lambda _: shapely.Polygon(ring))))
    assert shapely.area(layer.geometries) == pytest.approx([square_degrees] * 2)
    assert shapely.is_valid(layer.geometries).all()
