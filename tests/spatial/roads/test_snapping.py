import numpy as np
import pyproj
import pytest
import shapely

from aftermap.grid.frames import EARTH, Frame
from aftermap.spatial.roads.snapping import SegmentIndex
from aftermap.spatial.segments import segments_of


@pytest.mark.parametrize("seed", range(3))
def test_nearest_is_exact_among_long_and_short_segments(seed):
    random = np.random.default_rng(seed)
    start = random.uniform(0, 3000, (400, 2))
    lines = shapely.linestrings(np.stack([start, start + random.normal(size=(400, 2)) ** 3 * 30], axis=1))
    points = random.uniform(-1000, 4000, (300, 2))
    expected = 2 * shapely.distance(shapely.points(points)[:, None], lines).min(axis=1)
    snaps = SegmentIndex(segments_of(lines), Frame(True, 2.0)).nearest(points, 1500)
    assert snaps.distance_m == pytest.approx(np.where(expected <= 1500, expected, np.inf), abs=1e-3)


def test_distance_is_on_the_ellipsoid_and_across_the_antimeridian():
    index = SegmentIndex(segments_of(np.array([shapely.LineString([(179.999, 59), (179.999, 61)])])), EARTH)
    snaps = index.nearest(np.array([[-179.995, 60], [np.nan, np.nan]]), 2000)
    assert snaps.distance_m[0] == pytest.approx(pyproj.Geod(ellps="WGS84").inv(179.999, 60, -179.995, 60)[2])
    assert snaps.fraction[0] == pytest.approx(0.5)
    assert snaps.found.tolist() == [True, False]
