"""Whatever is done to a file, reading it gives layers or an error that names it."""

import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from aftermap.core.errors import InputError
from aftermap.layers.describe import describe_layer
from aftermap.layers.loading import read_event
from aftermap.layers.reading.kml import _attributes
from tests.builders import write_raster
from tests.layers.test_archives import packed, shapefile, zipped
from tests.layers.test_control_points import placed
from tests.layers.test_parquet_and_kml import kml

NAMES = ["z.geojson", "z.gpkg", "z.fgb", "z.parquet", "z.kmz", "z.kml", "z.zip", "flood.tif", "depth.tif", "flood.shp"]
_EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), st.binary(max_size=3)), min_size=1, max_size=3)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    zones = geopandas.GeoDataFrame(
        {"name": ["a", "b"]}, geometry=[shapely.box(x, 0, x + 1, 1) for x in (0, 1)], crs=4326
    )
    for name in NAMES[:3]:
        zones.to_file(folder / name)
    zones.to_parquet(folder / "z.parquet")
    zipped(folder / "z.kmz", {"doc.kml": kml(folder / "z.kml", "<table><tr><td>a</td><td>1</td></tr></table>")})
    inner = packed(shapefile(folder))
    zipped(folder / "z.zip", {"in.zip": inner, "depth.tif": write_raster(folder / "flood.tif", [[0, 1], [1, 0]])})
    placed(folder / "depth.tif", np.eye(40, dtype="uint8"))
    return {name: (folder / name, (folder / name).read_bytes()) for name in NAMES}


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
@given(edits=_EDITS, overwrite=st.booleans())
def test_a_mangled_file_gives_layers_or_a_clear_error(samples, name, edits, overwrite):
    path, content = samples[name]
    for share, removed, added in edits:
        at = int(share * len(content))
        content = content[:at] + added + content[at + (len(added) if overwrite else removed) :]
    path.write_bytes(content)
    try:
        assert all(describe_layer(layer)["count"] for layer in read_event([path]).layers)
    except InputError as error:
        assert path.name in str(error)


@given(st.lists(st.sampled_from(["<table>", "<tr>", "</tr>", "<td>", "</td>", "<th>", "<br>", "<", "a", ":", "1"])))
def test_any_markup_gives_named_attributes(pieces):
    assert all(name and isinstance(value, str) for name, value in _attributes("".join(pieces)).items())
