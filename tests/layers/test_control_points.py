import numpy as np
import pytest
import rasterio
from rasterio.control import GroundControlPoint

from aftermap.core.errors import InputError
from aftermap.grid.tiles import Tile
from tests.builders import METRES
from tests.layers.reading_helpers import read

CORNERS = [(0, 0), (0, 40), (40, 0), (40, 40)]


def placed(path, cells, corners=CORNERS, nodata=None):
    """Cells of 50 m, turned by the angle of a 3-4-5 triangle."""
    points = [GroundControlPoint(row, col, 40 * col + 30 * row, 30 * col - 40 * row) for row, col in corners]
    with rasterio.open(path, "w", "GTiff", 40, 40, 1, METRES, dtype=cells.dtype, gcps=points, nodata=nodata) as dataset:
        dataset.write(cells, 1)
        dataset.scales = (0.5,)
    return path


@pytest.mark.parametrize(("dtype", "nodata"), [("uint8", None), ("int16", None), ("float32", None), ("int16", -1)])
def test_the_warp_keeps_area_and_scale_and_invents_no_cells(tmp_path, dtype, nodata):
    cells = np.zeros((40, 40), dtype=dtype)
    cells[:10] = 4
    raster = read(placed(tmp_path / "depth.tif", cells, nodata=nodata))
    values, cell_m2 = raster.read(), abs(raster.grid.affine.determinant)
    assert (values == 2).sum() * cell_m2 == pytest.approx(400 * 2500, rel=0.02)
    assert np.isfinite(values).sum() * cell_m2 == pytest.approx(1600 * 2500, rel=0.02)
    np.testing.assert_array_equal(raster.read(Tile(7, 9, 20, 20)), values[7:27, 9:29])


@pytest.mark.parametrize("corners", [CORNERS[:2], [(0, 0), (10, 10), (40, 40)]])
def test_points_that_fix_no_plane_are_refused(tmp_path, corners):
    with pytest.raises(InputError, match="too few, in one line"):
        read(placed(tmp_path / "depth.tif", np.ones((40, 40), dtype="uint8"), corners))


def test_ground_around_the_scene_is_not_taken_for_dry(tmp_path):
    raster = read(placed(tmp_path / "depth.tif", np.full((40, 40), 4, dtype="uint8")))
    assert np.isnan(raster.read()[0, 0])
