import geopandas as gpd
import shapely
from geopandas.testing import assert_geodataframe_equal

from aftermap.benchmarks.dora.geojson.tables import layer_of


def test_the_short_way_to_a_table_gives_what_the_constructor_gives():
    columns, points = {"people": [3, 4]}, shapely.points([(7, 50), (8, 51)])
    made, usual = layer_of(columns, points, "EPSG:4326"), gpd.GeoDataFrame(columns, geometry=points, crs="EPSG:4326")
    assert made.active_geometry_name == "geometry"
    assert_geodataframe_equal(made, usual)
    assert_geodataframe_equal(made.iloc[1:].to_crs(3857), usual.iloc[1:].to_crs(3857))
