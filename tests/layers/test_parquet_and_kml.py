import html
import json

import geopandas
import pyarrow
import pyarrow.parquet
import pyproj
import pytest
import shapely

from aftermap.core.errors import InputError
from tests.builders import METRES, write_features
from tests.layers.reading_helpers import read, said, written

ZONES = geopandas.GeoDataFrame(
    {"name": ["Süd", "Nord"], "code": ["01", "02"], "population": [10, 20]},
    geometry=[shapely.box(0, 0, 1000, 1000), shapely.box(0, 1000, 1000, 2000)],
    crs=METRES,
)


@pytest.mark.parametrize("options", [{}, {"geometry_encoding": "geoarrow"}, {"write_covering_bbox": True}])
def test_geoparquet_reads_as_the_geopackage_does(tmp_path, options):
    ZONES.to_parquet(tmp_path / "districts.parquet", **options)
    ours = read(tmp_path / "districts.parquet")
    theirs = read(write_features(tmp_path / "districts.gpkg", ZONES.geometry, **ZONES.drop(columns="geometry")))
    assert ours.role == "zones" and ours.attributes.equals(theirs.attributes)
    assert shapely.equals_exact(ours.geometries, theirs.geometries, 1e-9).all()


def parquet(path, rows, geo=None):
    geo = geo or {"primary_column": "geometry", "columns": {"geometry": {"encoding": "WKB"}}}
    table = pyarrow.Table.from_struct_array(pyarrow.array([x | {"geometry": x["geometry"].wkb} for x in rows]))
    pyarrow.parquet.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), path)
    return path


def test_faulty_parquet_names_its_cause(tmp_path):
    path = parquet(tmp_path / "a.parquet", [{"geometry": shapely.Point(1, 2)}], {"primary_column": "other"})
    with pytest.raises(InputError, match="not valid GeoParquet"):
        read(path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut short"):
        read(path)


def test_overture_buildings(tmp_path):
    row = {"id": "a", "sources": [{"dataset": "x"}], "has_parts": False, "geometry": shapely.box(0, 0, 1e-4, 1e-4)}
    rows = [row | {"names": {"primary": "St Mary"}, "class": "hospital"}, row | {"id": "b"}]
    layer = read(parquet(tmp_path / "part-00000.zstd.parquet", rows))
    assert (layer.role, layer.texts("name")[0], layer.texts("kind")[0]) == ("buildings", "St Mary", "hospital")
    assert len(layer) == 2 and "Overture" in layer.credit


def test_overture_segments_join_at_connectors_and_bridge_only_where_flagged(tmp_path):
    def joints(**at):
        return [{"connector_id": name, "at": float(fraction)} for name, fraction in at.items()]

    main = {
        "subtype": "road",
        "class": "primary",
        "connectors": joints(a=0, b=0.1, c=1),
        "road_flags": [{"values": ["is_bridge"], "between": [0.5, 0.6]}],
        "speed_limits": [{"max_speed": {"value": 50, "unit": "mph"}}],
        "geometry": shapely.LineString([(10, 50), (10.01, 50), (10.01, 50.02)]),
    }
    geod = pyproj.Geod(ellps="WGS84")
    length = geod.geometry_length(main["geometry"])
    join = (10 + 0.01 * 0.1 * length / geod.line_length([10, 10.01], [50, 50]), 50)
    side = {
        "subtype": "road",
        "class": "residential",
        "connectors": joints(b=0, d=1),
        "access_restrictions": [{"access_type": "denied", "when": {"heading": "backward"}}],
        "geometry": shapely.LineString([join, (10, 49.99)]),
    }
    roads = read(parquet(tmp_path / "part-0.parquet", [main, side]))
    shares = [geod.geometry_length(line) / length for line in roads.geometries[:4]]
    assert roads.role == "roads" and shares == pytest.approx([0.1, 0.4, 0.1, 0.4], abs=1e-4)
    assert roads.rows["bridge"].tolist() == [False, False, True, False, False]
    assert roads.rows["one_way"].tolist() == [0, 0, 0, 0, 1] and roads.rows["speed_kmh"][0] == pytest.approx(80.4672)
    assert roads.geometries[0].coords[-1] == roads.geometries[4].coords[0]


def kml(path, *descriptions):
    marks = "".join(
        f"<Placemark><name>Hall {at}</name><description>{html.escape(text)}</description>"
        f"<Point><coordinates>{at},50,12</coordinates></Point></Placemark>"
        for at, text in enumerate(descriptions)
    )
    return written(path, f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{marks}</Document></kml>')


@pytest.mark.parametrize(
    "layout",
    [
        "<table><tr><td>Hall</td></tr><tr><td><table><tr><td>capacity</td><td>{}</td></tr>"
        "<tr><td>code</td><td>007</td></tr></table></td></tr></table>",
        "<TABLE><TR><TH colspan=2>Attributes<TR><TH>capacity<TD><b>{}</b><TR><TH>code<TD>007</TABLE>",
        "<table><tr><th>capacity</th><th>code</th></tr><tr><td>{}</td><td>007</td></tr></table>",
        "<b>capacity:</b> {}<br/>code = 007<br>https://example.org",
    ],
)
def test_attributes_in_kml_descriptions(tmp_path, layout):
    shelters = read(kml(tmp_path / "shelters.kml", layout.format(120), layout.format("&lt;Null&gt;")))
    assert shelters.rows["capacity"].fillna(-1).tolist() == [120, -1]
    assert (shelters.texts("code"), shelters.texts("name")) == (["007", "007"], ["Hall 0", "Hall 1"])


def test_a_free_text_description_is_said_to_be_so(tmp_path):
    assert "free text" in said(read(kml(tmp_path / "shelters.kml", "Holds about 200 people")))
