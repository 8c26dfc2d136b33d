import geopandas
import pandas as pd
import pytest
import shapely

from aftermap.layers.loading import read_event
from aftermap.layers.reading import batches

pytest.importorskip("pyarrow")


@pytest.mark.parametrize("suffix", ["gpkg", "fgb"])
def test_arrow_gives_what_the_plain_reader_does(tmp_path, monkeypatch, suffix):
    columns = {
        "name": ["Böll", "", None],
        "blank": pd.array([None] * 3, dtype="str"),
        "floors": pd.array([1, None, 3], dtype="Int32"),
        "osm_id": [2**60 + 1, 2, 3],
        "height": [1.5, None, 3],
    }
    shapes = [shapely.box(0, 0, 1, 1), shapely.Point(0.5, 0.5), shapely.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)])]
    geopandas.GeoDataFrame(columns, geometry=shapes, crs=4326).to_file(path := tmp_path / f"buildings.{suffix}")
    plain = read_event([path]).layers[0]
    monkeypatch.setattr(batches, "_LARGE_BYTES", 0)
    assert batches.read_batches(str(path), "buildings") is not None
    quick = read_event([path]).layers[0]
    pd.testing.assert_frame_equal(quick.rows, plain.rows)
    assert (quick.crs, quick.assumptions) == (plain.crs, plain.assumptions)
