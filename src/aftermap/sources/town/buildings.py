"""What stands along the streets: homes, the people in them, and public buildings."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.random import Generator

from aftermap.core.arrays import Floats, Geometries, Ints, expand
from aftermap.sources.town.land import Land
from aftermap.sources.town.streets import CENTRE, NEIGHBOURHOODS, Street, turned


@dataclass(frozen=True)
class Site:
    """A public building, put on the plot nearest to `near` that is flooded, or dry, as it asks."""

    name: str
    amenity: str
    near: tuple[float, float]
    flooded: bool = False
    # People it can take in, if it is a shelter.
    capacity: int | None = None


SITES = (
    Site("Averlode General Hospital", "hospital", (2950, 3100)),
    Site("Southbank Health Centre", "clinic", (2450, 1250)),
    Site("Wharfside Clinic", "clinic", (3150, 2150), flooded=True),
    Site("Riverside Primary School", "school", (2450, 1900), flooded=True),
    Site("Minster Hill Academy", "school", (2650, 3250)),
    Site("Osier Holm School", "school", (3800, 1520)),
    Site("Westmere School", "school", (2000, 2880)),
    Site("Harrowgate Fields School", "school", (3650, 3000)),
    Site("Averlode Fire Station", "fire_station", (3100, 2700)),
    Site("Minster Hill Sports Hall", "shelter", (2900, 3380), capacity=900),
    Site("Corn Exchange", "shelter", (2620, 2800), capacity=350),
    Site("Southbank Community Hall", "shelter", (2620, 1100), capacity=500),
    Site("Ellerby Village Hall", "shelter", (5230, 3000), capacity=120),
)
_PLOT_M = 16.5
_FLOOR_M2_PER_PERSON = 42
_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


@dataclass(frozen=True)
class Buildings:
    """One entry for each building. The first are those of `SITES`, in order."""

    footprints: Geometries
    kinds: list[str]
    people: Ints

    @property
    def centres(self) -> Floats:
        return shapely.get_coordinates(shapely.centroid(self.footprints))


def make_buildings(rng: Generator, land: Land, streets: list[Street]) -> Buildings:
    fronts, facing = _plots(rng, streets)
    reach = np.min([np.linalg.norm(fronts - centre, axis=1) / radius for _, _, centre, radius, _ in NEIGHBOURHOODS], 0)
    built = rng.random(len(fronts)) < np.interp(reach, (0.6, 1.1, 1.5), (0.97, 0.6, 0.02))
    # Buildings are larger and closer to the street towards the centre.
    urban = np.exp(-((np.linalg.norm(fronts - CENTRE, axis=1) / 430) ** 2))
    sizes = rng.uniform((8, 7.5), (13.5, 11.5), fronts.shape) + urban[:, None] * rng.uniform(0, (4, 16), fronts.shape)
    homes = _footprints(fronts, facing, sizes, 7 + (1 - urban) * rng.uniform(1, 6, len(fronts)))

    obstacles = shapely.STRtree([*(street.line for street in streets), land.river.buffer(12)])
    area = shapely.union_all(list(land.districts.values()))
    shapely.prepare(area)
    built &= shapely.contains(area, homes) & (land.depth_at(fronts) < 1.9)
    built[obstacles.query(homes, "dwithin", 5)[0]] = False
    public = _public_buildings(land, fronts, facing, obstacles)
    built[shapely.STRtree(homes).query(public, "dwithin", 6)[1]] = False
    for first, second in shapely.STRtree(homes).query(homes, "dwithin", 1).T.tolist():
        if first < second and built[first]:
            built[second] = False

    storeys = 1 + rng.binomial(3, 0.8 * urban[built])
    people = rng.poisson(shapely.area(homes[built]) * storeys / _FLOOR_M2_PER_PERSON)
    return Buildings(
        footprints=np.concatenate([public, homes[built]]),
        kinds=["public"] * len(SITES) + np.where(storeys > 2, "apartments", "house").tolist(),
        people=np.r_[np.zeros(len(SITES), dtype=int), people],
    )


def _plots(rng: Generator, streets: list[Street]) -> tuple[Floats, Floats]:
    """Points along both sides of each street, each with the direction that has its plot on the left."""
    lines = np.array([street.line for street in streets if not street.bridge])
    owner, position = expand((shapely.length(lines) // _PLOT_M).astype(int))
    owner, along = np.tile(owner, 2), (np.tile(position, 2) + rng.uniform(0.42, 0.58, 2 * len(owner))) * _PLOT_M
    here, ahead = (shapely.get_coordinates(shapely.line_interpolate_point(lines[owner], along + d)) for d in (0, 1))
    return here, np.arctan2(*(ahead - here).T[::-1]) + np.repeat([0, np.pi], len(position))


def _footprints(fronts: Floats, facing: Floats, sizes: Floats, setback: Floats) -> Geometries:
    corners = _SQUARE * sizes[:, None]
    corners[..., 1] += (setback + sizes[:, 1] / 2)[:, None]
    return shapely.polygons(fronts[:, None] + turned(corners, facing[:, None]))


def _public_buildings(land: Land, fronts: Floats, facing: Floats, obstacles: shapely.STRtree) -> Geometries:
    placed = []
    for site in SITES:
        near = np.argsort(np.linalg.norm(fronts - site.near, axis=1))[:600]
        size = (72, 42) if site.amenity == "hospital" else (46, 24) if site.amenity == "school" else (30, 20)
        options = _footprints(fronts[near], facing[near], np.tile(size, (len(near), 1)), np.full(len(near), 10.0))
        depths = land.depth_at(shapely.get_coordinates(options)).reshape(len(near), -1)
        suitable = depths.min(axis=1) > 0.3 if site.flooded else depths.max(axis=1) == 0
        suitable[obstacles.query(options, "dwithin", 5)[0]] = False
        placed.append(options[suitable.argmax()])
    return np.array(placed)
