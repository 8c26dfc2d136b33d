"""The 5 km buffer, found block by block, against the distance of every cell."""

import numpy as np
import pyproj
import pytest
from affine import Affine
from scipy.spatial.distance import cdist

from aftermap.benchmarks.geodisaster.families.multi_hazard.exposure import _Surroundings
from aftermap.benchmarks.geodisaster.families.multi_hazard.sample import Layer


@pytest.mark.parametrize(("shape", "latitude"), [((131, 97), 8), ((64, 65), 68), ((1, 90), -35), ((3, 2), 0)])
def test_the_buffer_holds_exactly_the_cells_within_5_km(shape, latitude):
    values = np.zeros(shape)
    values.flat[np.random.default_rng(0).integers(values.size, size=2)] = 1
    grid = Affine(0.16 / shape[1], 0, 30, 0, -0.16 / shape[0], latitude)
    rows, columns = np.indices(shape)
    lon, lat = grid @ (columns.ravel() + 0.5, rows.ravel() + 0.5)
    points = np.column_stack(pyproj.Proj(proj="aeqd", lon_0=lon.mean(), lat_0=lat.mean(), datum="WGS84")(lon, lat))
    expected = cdist(points, points[values.ravel() == 1]).min(axis=1) <= 5000
    found = _Surroundings(Layer("footprint", values, "EPSG:4326", grid, {})).cells_in_buffer()
    assert found.ravel().tolist() == expected.tolist()
