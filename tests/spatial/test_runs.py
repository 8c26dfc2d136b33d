import numpy as np
import pytest
import shapely
from affine import Affine
from rasterio.features import geometry_mask, shapes
from scipy import ndimage

from aftermap.spatial.burning import burn_each
from aftermap.spatial.run_outlines import outline
from aftermap.spatial.runs import Runs


def masks():
    random = np.random.default_rng(1)
    for _ in range(150):
        size, classes = random.integers(1, 24, 2), random.integers(1, 4)
        yield (random.integers(1, classes + 1, size) * (random.random(size) < random.uniform(0.3, 1))).astype(np.uint8)


def marked(mask):
    runs = Runs.of(mask)
    return runs.where(runs.value > 0)


def test_regions_are_counted_as_scipy_counts_them():
    for mask in [*masks(), np.zeros((3, 3))]:
        assert marked(mask).count_regions() == ndimage.label(mask)[1]


def test_outlines_are_gdals_corner_for_corner_and_in_its_order():
    for mask in filter(np.any, masks()):
        found = outline(marked(mask))
        offsets = (found.ring_starts, found.polygon_starts)
        polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, found.corners.astype(float), offsets)
        expected = [(shapely.geometry.shape(shape), value) for shape, value in shapes(mask, mask > 0)]
        assert [each.wkt for each in polygons] == [each.wkt for each, _ in expected]
        assert found.values.tolist() == [value for _, value in expected]
        assert found.cell_counts.tolist() == [each.area for each, _ in expected]


@pytest.mark.parametrize("all_touched", [False, True])
@pytest.mark.parametrize("transform", [Affine.identity(), Affine(0.9, 0.3, -2, 0.2, -1.1, 35)])
def test_each_shape_gets_the_cells_that_it_would_get_alone(transform, all_touched):
    random = np.random.default_rng(2)
    corners = random.integers(-10, 90, (30, 1, 2)) / 2 + random.integers(0, 12, (30, 3, 2)) / 2
    piled = [shapely.Point(20, 20).buffer(1 + index / 30) for index in range(70)]
    drawn = np.array([*shapely.polygons(corners), *shapely.linestrings(corners), *shapely.multipoints(corners), *piled])
    cells = np.zeros((len(drawn) + 2, 30, 40), dtype=bool)
    with_gaps = np.array([*drawn, None, shapely.Polygon()])
    for index, window, inside in burn_each(with_gaps, (30, 40), transform, all_touched=all_touched):
        cells[index][window] = inside
    for shape, found in zip(drawn, cells, strict=False):
        assert (found == geometry_mask([shape], (30, 40), transform, all_touched, invert=True)).all()
    assert not cells[-2:].any()
