"""A small town in a plane: metres east and north of its south-west corner."""

import random
from dataclasses import dataclass
from itertools import product

import numpy as np
import shapely
from numpy.typing import NDArray

CELL, CELLS = 100, 20
SIDE = CELL * CELLS
KINDS = ("hospital", "clinic", "school")
_ONSETS = ("B", "D", "F", "G", "H", "K", "L", "M", "N", "P", "R", "S", "T", "V")
_MIDDLES = ("al", "ar", "el", "en", "il", "or", "ol", "un")
_ENDINGS = ("by", "ton", "wick", "ford", "mo", "da", "ka", "vik", "sa")


@dataclass(frozen=True)
class Site:
    """A named point, line or polygon."""

    name: str
    shape: shapely.Geometry
    # Of a facility, or a road's class.
    kind: str = ""
    # Of a place, its people; of a shelter, its capacity.
    people: int = 0


@dataclass(frozen=True)
class Town:
    # People in each cell. As in every grid here, the first row is the northernmost.
    population: NDArray[np.float64]
    # Each lies within one cell.
    buildings: tuple[shapely.Polygon, ...]
    # These three stand on junctions of their own, well inside a cell.
    facilities: tuple[Site, ...]
    shelters: tuple[Site, ...]
    places: tuple[Site, ...]
    # They tile the town along the edges of cells.
    zones: tuple[Site, ...]
    # One connected network of straight two-way roads, which meet only at their ends.
    roads: tuple[Site, ...]

    def people_in(self, ground: shapely.Geometry) -> float:
        """A partly covered cell gives its covered fraction."""
        covered = shapely.area(shapely.intersection(cell_boxes(self.population.shape), ground))
        return float((covered * self.population).sum() / CELL**2)


def cell_boxes(shape: tuple[int, ...] = (CELLS, CELLS), cell: float = CELL) -> NDArray[np.object_]:
    """The cells of a grid whose south-west corner is the origin."""
    rows, columns = np.indices(shape)
    west, north = columns * cell, (shape[0] - rows) * cell
    return np.asarray(shapely.box(west, north - cell, west + cell, north))


def shape_of(mask: NDArray[np.bool_], cell: float = CELL) -> shapely.Geometry:
    return shapely.union_all(cell_boxes(mask.shape, cell)[mask])


def invent_names(rng: random.Random, count: int) -> list[str]:
    """No two begin alike, so none is part of another."""
    return [a + b + rng.choice(_ENDINGS) for a, b in rng.sample(list(product(_ONSETS, _MIDDLES)), count)]


def draw_town(rng: random.Random) -> Town:
    names = invent_names(rng, 64)
    junctions = {(i, j): (_near(rng, i), _near(rng, j)) for i, j in product(range(5), repeat=2)}
    spots = [shapely.Point(each) for each in rng.sample(list(junctions.values()), len(junctions))]
    kinds = [kind for kind in KINDS for _ in range(rng.randint(2, 5 if kind == "school" else 4))]
    roads = [shapely.LineString([junctions[a], junctions[b]]) for a, b in _links(rng, list(junctions))]
    return Town(
        population=np.array([[rng.randint(1, 40) for _ in range(CELLS)] for _ in range(CELLS)], dtype=float),
        buildings=tuple(_building(rng, *at) for at in rng.sample(list(np.ndindex(CELLS, CELLS)), rng.randint(60, 110))),
        facilities=tuple(Site(f"{names.pop()} {kind.title()}", spots.pop(), kind) for kind in kinds),
        shelters=tuple(Site(f"{names.pop()} Hall", spots.pop(), people=rng.randrange(50, 400, 10)) for _ in range(3)),
        places=tuple(Site(names.pop(), spots.pop(), people=rng.randint(40, 600)) for _ in range(5)),
        zones=tuple(Site(names.pop(), shape) for shape in _zones(rng)),
        roads=tuple(Site(f"{names.pop()} Road", line, "residential") for line in roads),
    )


def _near(rng: random.Random, index: int) -> float:
    return (4 * index + rng.randint(1, 2)) * CELL + rng.uniform(25, 75)


def _links(rng: random.Random, junctions: list[tuple[int, int]]) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """A random spanning tree of the lattice, and six links more."""
    links = [((i, j), end) for i, j in junctions for end in ((i + 1, j), (i, j + 1)) if end in junctions]
    rng.shuffle(links)
    group, tree = {each: each for each in junctions}, []
    for a, b in links:
        if group[a] != group[b]:
            group = {each: group[a] if own == group[b] else own for each, own in group.items()}
            tree.append((a, b))
    return tree + [link for link in links if link not in tree][:6]


def _building(rng: random.Random, column: int, row: int) -> shapely.Polygon:
    west, south = column * CELL + rng.uniform(10, 65), row * CELL + rng.uniform(10, 65)
    return shapely.box(west, south, west + rng.randint(8, 24), south + rng.randint(8, 24))


def _zones(rng: random.Random) -> list[shapely.Polygon]:
    middle, west, east = (rng.randint(7, 13) * CELL for _ in range(3))
    corners = [(0, 0, middle, west), (0, west, middle, SIDE), (middle, 0, SIDE, east), (middle, east, SIDE, SIDE)]
    return [shapely.box(*each) for each in corners]
