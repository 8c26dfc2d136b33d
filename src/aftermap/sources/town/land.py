"""The valley: its river, terrain and flood, and the boundaries drawn on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from numpy.random import Generator
from scipy import ndimage
from scipy.interpolate import CubicSpline

from aftermap.core.arrays import Bools, Floats, Geometry

WIDTH_M, HEIGHT_M, CELL_M = 6000, 4000, 10
SHAPE = (HEIGHT_M // CELL_M, WIDTH_M // CELL_M)
Course = Sequence[tuple[float, float]]

# fmt: off
_RIVER = ((-150, 2450), (400, 2680), (850, 2400), (950, 1900), (1400, 1720), (1850, 2100), (2300, 2250), (2700, 2000),
          (3100, 1850), (3480, 2100), (3900, 2280), (4330, 2080), (4480, 1600), (4850, 1350), (5200, 1750),
          (5620, 1800), (5850, 1400), (6150, 1250))
# fmt: on
# An abandoned bend. In flood it fills, and the knoll inside it becomes an island.
_OLD_CHANNEL = ((3130, 1900), (3230, 1560), (3330, 1200), (3680, 1000), (4080, 1180), (4380, 1250), (4530, 1560))
_BROOKS = (
    ((4330, 2080), (4600, 2330), (4680, 2600), (4830, 2900), (4800, 3300), (5000, 3995)),
    ((1400, 1720), (1330, 1400), (1420, 1100), (1300, 750), (1650, 5)),
    ((850, 2400), (1130, 2650), (1230, 3050), (1480, 3450), (1420, 3995)),
)
KNOLL = (3830, 1640)
_HALF_RIVER_M = 28
_FLOOD_STAGE_M = 2.8
_CLOUD = (1950, 2850)
_DIVIDERS = (
    ((2150, 4100), (2050, 3300), (2350, 2750), (2280, 2230)),
    ((3750, 4100), (3450, 3400), (3300, 2600), (3460, 2050)),
    ((1750, -100), (2100, 700), (2050, 1500), (2230, 2280)),
)
# Name, and a point inside.
_DISTRICTS = (
    ("Westmere", (1200, 3300)),
    ("Old Town", (2800, 2700)),
    ("Harrowgate Fields", (4600, 3000)),
    ("Fenwold", (1200, 1000)),
    ("Southbank", (2700, 1000)),
    ("Osier Holm", KNOLL),
)


@dataclass(frozen=True)
class Land:
    """The two grids have `SHAPE`, with rows running south."""

    river: Geometry
    elevation_m: Floats
    depth_m: Floats
    cloud: Geometry
    districts: dict[str, Geometry]

    def depth_at(self, points: Floats) -> Floats:
        rows, cols = (HEIGHT_M - points[:, 1]) // CELL_M, points[:, 0] // CELL_M
        return self.depth_m[rows.astype(int).clip(0, SHAPE[0] - 1), cols.astype(int).clip(0, SHAPE[1] - 1)]


def curve(course: Course, step_m: float) -> Floats:
    """A smooth line that has each point of `course` as a vertex, exactly."""
    points = np.array(course, dtype=float)
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(points, axis=0).T))]
    spans = [
        np.linspace(start, end, max(round((end - start) / step_m), 1), endpoint=False) for start, end in pairwise(along)
    ]
    return np.vstack([CubicSpline(along, points, bc_type="natural")(np.concatenate(spans)), points[-1]]).round(2)


def cell_centres() -> tuple[Floats, Floats]:
    rows, cols = np.indices(SHAPE)
    return (cols + 0.5) * CELL_M, HEIGHT_M - (rows + 0.5) * CELL_M


def make_land(rng: Generator, causeway: Course) -> Land:
    """`causeway` is a road on an embankment, which the flood does not top."""
    x, y = cell_centres()
    to_river, to_channel = _distance(_RIVER), _distance(_OLD_CHANNEL)
    spread = np.exp(0.2 * _noise(rng, 300) + 0.13 * _noise(rng, 90))
    valley = 1.0 + 1.8 * (to_river * spread / 300) ** 1.5
    above = np.minimum(valley, 0.9 + 1.9 * (to_channel * spread / 115) ** 1.3)
    for brook in _BROOKS:
        floor = 1.2 + (to_river / 400) ** 2.4
        above = np.minimum(above, floor + (_distance(brook) * spread / 75) ** 1.35)
    above = 60 * np.tanh(above / 60)
    above += 6 * np.exp(-((x - KNOLL[0]) ** 2 + (y - KNOLL[1]) ** 2) / (2 * 190**2))
    above += np.maximum(above - 4, 0) * (0.22 * _noise(rng, 260) + 0.04 * _noise(rng, 80))
    above += 0.3 * _noise(rng, 60) + 0.1 * _noise(rng, 18)
    above = np.maximum(above, _FLOOD_STAGE_M + 0.5 - np.maximum(_distance(causeway) - 20, 0) / 8)
    # The channel is cut last, so that it runs under the causeway's bridge.
    above = np.minimum(above, np.maximum(-1.5, (to_river - _HALF_RIVER_M) / 3))

    flooded = ndimage.binary_propagation(to_river == 0, mask=above < _FLOOD_STAGE_M)
    return Land(
        river=shapely.LineString(curve(_RIVER, 25)).buffer(_HALF_RIVER_M) & shapely.box(0, 0, WIDTH_M, HEIGHT_M),
        elevation_m=(42 - 0.0006 * x + above).round(2),
        depth_m=np.where(flooded, _FLOOD_STAGE_M - above, 0).round(2),
        cloud=_cloud(rng),
        districts=_districts(rng),
    )


def _noise(rng: Generator, scale_m: float) -> Floats:
    """Smooth, with a deviation of about 1 and no extremes."""
    spectrum = ndimage.fourier_gaussian(np.fft.rfft2(rng.normal(size=SHAPE)), scale_m / CELL_M, n=SHAPE[1])
    field = np.fft.irfft2(spectrum, SHAPE)
    return 2 * np.tanh((field - field.mean()) / field.std() / 2)


def _distance(course: Course) -> Floats:
    x, y = curve(course, CELL_M / 2).T
    inside = (x >= 0) & (x < WIDTH_M) & (y > 0) & (y <= HEIGHT_M)
    away: Bools = np.ones(SHAPE, dtype=bool)
    away[((HEIGHT_M - y[inside]) // CELL_M).astype(int), (x[inside] // CELL_M).astype(int)] = False
    return ndimage.distance_transform_edt(away, sampling=CELL_M)


def _cloud(rng: Generator) -> Geometry:
    turn = np.linspace(0, 2 * np.pi, 11, endpoint=False) + rng.uniform(-0.15, 0.15, 11)
    centres = _CLOUD + np.column_stack([270 * np.cos(turn), 130 * np.sin(turn) + 60 * np.cos(turn)])
    puffs = shapely.buffer(shapely.points([_CLOUD, *centres]), [200, *rng.uniform(80, 140, 11)])
    return shapely.Polygon(shapely.union_all(puffs).buffer(15).buffer(-15).exterior).simplify(1)


def _districts(rng: Generator) -> dict[str, Geometry]:
    turn = np.linspace(0, 2 * np.pi, 44, endpoint=False)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    rim = np.sign(circle) * np.abs(circle) ** 0.42 * rng.uniform(0.94, 0.99, (44, 1))
    borders = [shapely.LinearRing((rim + 1) * (WIDTH_M / 2, HEIGHT_M / 2))]
    borders += [shapely.LineString(curve(course, 25)) for course in (_RIVER, _OLD_CHANNEL)]
    for course in _DIVIDERS:
        points = curve(course, 170)
        points[1:-2] += rng.normal(0, 35, points[1:-2].shape)
        borders.append(shapely.LineString(points))
    faces = shapely.get_parts(shapely.polygonize(shapely.get_parts(shapely.union_all(borders))))
    return {name: faces[shapely.contains_xy(faces, *inside)][0] for name, inside in _DISTRICTS}
