"""Covered fractions of cells against plain overlay, for shapes that run along cell edges or very nearly."""

import numpy as np
import pytest
import shapely
from pytest import approx

from aftermap.grid.lonlat import to_lonlat
from aftermap.grid.tiles import Runner
from aftermap.impact.people import people_in_cells
from aftermap.spatial.coverage import _cover_tile
from tests.builders import METRES, raster


def shapes_near_cell_edges(rng, count):
    """Boxes with bites taken out, which leaves hairlines and spikes."""
    corners = rng.integers(0, 9, (count, 4, 4)) * 50 + rng.choice([0, 0, 1e-4, -1e-3, 4e-3, -6e-3, 7], (count, 4, 4))
    boxes = shapely.box(*np.moveaxis(corners * [1, -1, 1, -1], -1, 0))
    boxes = shapely.make_valid(boxes, method="structure", keep_collapsed=False)
    shapes = shapely.difference(shapely.union_all(boxes[:, :2], axis=1), shapely.union_all(boxes[:, 2:], axis=1))
    return shapes[shapely.area(shapes) > 0]


@pytest.mark.parametrize("seed", range(3))
def test_a_cell_gives_its_covered_fraction(tmp_path, seed):
    rng = np.random.default_rng(seed)
    people, shapes = rng.integers(1, 10, (4, 4)), shapes_near_cell_edges(rng, 300)
    cells = np.array([shapely.box(100 * x, -100 * y - 100, 100 * x + 100, -100 * y) for y, x in np.ndindex(4, 4)])
    expected = shapely.area(shapely.intersection(shapes[:, None], cells)) @ people.ravel() / 1e4
    grid, placed = raster(tmp_path / "p.tif", people), to_lonlat(shapes, METRES)
    placed = shapely.make_valid(placed, method="structure", keep_collapsed=False)
    found = people_in_cells(grid, placed, np.arange(len(shapes)), len(shapes), runner=Runner(3))
    assert found.people == approx(expected, abs=0.02)


@pytest.mark.parametrize("tidied", [True, False])
def test_a_ring_that_repeats_a_vertex_covers_only_its_own_cells(tmp_path, monkeypatch, tidied):
    if not tidied:
        monkeypatch.setattr(shapely, "remove_repeated_points", lambda shapes: shapes)
    grid = raster(tmp_path / "p.tif", np.ones((20, 20)))
    ring = [(2, 12), (2, 13), (2, 14), (1, 14), (1, 13), (1, 12), (2, 12), (2, 12), (2, 12)]
    [tile] = Runner().tiles(grid.grid.shape)
    found = _cover_tile(grid, 0, lambda coverage: coverage, (tile, np.array([shapely.Polygon(ring)]), np.array([0])))
    assert list(zip(found.row, found.col, found.fraction, strict=True)) == [(12, 1, 1), (13, 1, 1)]
