"""The street network: main roads, and between them a bent grid for each neighbourhood."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import cycle, groupby, product

import numpy as np
import shapely
from numpy.random import Generator
from scipy import sparse
from scipy.spatial import Delaunay, KDTree

from aftermap.core.arrays import Bools, Floats, Geometry, Ints
from aftermap.sources.town.land import KNOLL, Course, Land, curve

CENTRE = (2750, 2700)
CAUSEWAY = ((2300, 3995), (2520, 3350), CENTRE, (2770, 2330), (2660, 1900), (2560, 1400), (2470, 850), (2100, 5))
# Roads meet where they have a point in common.
# fmt: off
_MAIN_ROADS: tuple[tuple[str, str, Course], ...] = (
    ("King's Causeway", "primary", CAUSEWAY),
    ("Valley Road", "secondary", ((5, 3400), (850, 3180), (1750, 2800), CENTRE, (3650, 2880), (4500, 2800),
                                  (5200, 2950), (5995, 3350))),
    ("Drovers Road", "secondary", ((5, 700), (850, 950), (1750, 1120), (2470, 850), (3300, 640), (4200, 560),
                                   (5050, 760), (5995, 500))),
    ("Holm Road", "tertiary", ((2560, 1400), (3150, 1490), KNOLL, (3900, 2000), (3860, 2480), (3650, 2880))),
    ("Mill Road", "tertiary", ((1750, 2800), (1500, 2350), (1680, 1850), (1830, 1500), (1750, 1120))),
    ("Upland Road", "tertiary", ((2520, 3350), (3100, 3330), (3700, 3520), (4350, 3480), (4500, 2800))),
    ("Ferry Lane", "unclassified", ((5200, 2950), (5120, 2600), (5330, 2250))),
    ("Quarry Track", "track", ((850, 950), (1000, 620), (1400, 400))),
    ("Marsh Track", "track", ((850, 950), (560, 1350), (480, 1850))),
)
# fmt: on
# Name, kind of place, centre, radius in metres, and the direction of its streets in degrees.
NEIGHBOURHOODS = (
    ("Averlode", "town", (2780, 2500), 580, 3),
    ("Westmere", "suburb", (2050, 2720), 450, -14),
    ("Minster Hill", "suburb", (2800, 3180), 400, 20),
    ("Harrowgate Fields", "suburb", (3560, 2750), 480, 14),
    ("Southbank", "suburb", (2600, 1530), 520, -10),
    ("Tanner's End", "suburb", (2050, 1400), 330, 22),
    ("Osier Holm", "suburb", KNOLL, 400, 12),
    ("Fenwold", "hamlet", (850, 950), 190, 14),
    ("Crake Green", "hamlet", (850, 3180), 170, -20),
    ("Ellerby Cross", "hamlet", (5200, 2950), 190, 20),
    ("Sallow", "hamlet", (5050, 760), 180, 2),
    ("High Averlode", "hamlet", (4350, 3480), 150, -30),
)
_STEMS = (
    "Alder Abbey Barge Barley Beacon Birch Bramble Chapel Clover Cooper Elm Ferry Forge Garden Glebe Hazel Heron Kiln "
    "Lantern Linden Malt Market Meadow Orchard Otter Pound Reed Rowan Saddler Spring Teal Thistle Weaver Wharf Willow"
)
_ENDINGS = ("Street", "Lane", "Row", "Way", "Avenue", "Terrace", "Close", "Rise")
_BLOCK_M = (118, 76)
_LONGEST_LINK_M = 165
_BRIDGE_REACH_M = 25


@dataclass(frozen=True)
class Street:
    line: Geometry
    highway: str
    name: str
    oneway: bool = False
    bridge: bool = False


def make_streets(rng: Generator, land: Land) -> list[Street]:
    """Every street can be reached from every other, and streets meet only at shared vertices."""
    mains = [street for road in _MAIN_ROADS for street in _main_road(*road, land.river)]
    main_lines = shapely.multilinestrings([street.line for street in mains])
    # Every other vertex is a place where a side street may join.
    joins = np.unique(np.vstack([street.line.coords[::2] for street in mains if not street.bridge]), axis=0)
    corners = _corners(rng, land)
    corners = corners[shapely.distance(shapely.points(corners), main_lines) > 42]
    points = np.vstack([joins[shapely.distance(shapely.points(joins), land.river) > 70], corners])
    on_main = np.arange(len(points)) < len(points) - len(corners)

    links = _neighbours(points)
    lines = shapely.linestrings(points[links])
    clear = ~shapely.crosses(lines, main_lines) & ~shapely.dwithin(lines, land.river, 20)
    links = links[clear & ~on_main[links].all(axis=1) & (rng.random(len(links)) > 0.1)]
    links = links[_joined_to(on_main, links)]

    names = rng.permutation([f"{stem} {ending}" for stem, ending in product(_STEMS.split(), _ENDINGS)])
    streets = [
        Street(shapely.LineString(points[run]), "residential", str(name))
        for run, name in zip(_straight_runs(points, links), cycle(names))
    ]
    return mains + _with_one_way_streets(streets, mains)


def _main_road(name: str, highway: str, course: Course, river: Geometry) -> list[Street]:
    points = curve(course, 48)
    over_water = shapely.dwithin(shapely.linestrings(np.stack([points[:-1], points[1:]], 1)), river, _BRIDGE_REACH_M)
    streets, start = [], 0
    for bridge, stretch in groupby(over_water.tolist()):
        end = start + len(list(stretch))
        label = f"{name.split()[0]} Bridge" if bridge else name
        streets.append(Street(shapely.LineString(points[start : end + 1]), highway, label, bridge=bridge))
        start = end
    return streets


def _corners(rng: Generator, land: Land) -> Floats:
    centres = np.array([centre for _, _, centre, _, _ in NEIGHBOURHOODS])
    radii = np.array([radius for _, _, _, radius, _ in NEIGHBOURHOODS])
    lattice = (np.indices((15, 23)).reshape(2, -1).T - (6.5, 11)) * _BLOCK_M
    parts = []
    for index, (_, _, centre, _, degrees) in enumerate(NEIGHBOURHOODS):
        bent = lattice + 22 * np.sin(lattice[:, ::-1] / 210 + rng.uniform(0, 6.3, 2)) + rng.normal(0, 2, lattice.shape)
        points = centre + turned(bent, np.radians(degrees))
        reach = np.linalg.norm(points[:, None] - centres, axis=2) / radii
        ragged = 1.05 + 0.13 * np.sin(3 * np.arctan2(*bent.T) + rng.uniform(0, 6.3)) + rng.normal(0, 0.05, len(bent))
        parts.append(points[(reach.argmin(axis=1) == index) & (reach[:, index] < ragged)])
    points = np.vstack(parts).round(2)
    # The town has learnt to keep off the lowest ground.
    points = points[(land.depth_at(points) < 1.8) & ~shapely.dwithin(shapely.points(points), land.river, 55)]
    return np.delete(points, KDTree(points).query_pairs(50, output_type="ndarray")[:, 1], axis=0)


def turned(offsets: Floats, radians: float | Floats) -> Floats:
    """Offsets (x, y in the last axis) turned anticlockwise."""
    x, y, cos, sin = offsets[..., 0], offsets[..., 1], np.cos(radians), np.sin(radians)
    return np.stack([x * cos - y * sin, x * sin + y * cos], axis=-1)


def _neighbours(points: Floats) -> Ints:
    """The short edges of the triangulation, less those that cut across a block."""
    triangles = Delaunay(points).simplices
    sides = np.sort(np.vstack([triangles[:, pair] for pair in ([0, 1], [1, 2], [2, 0])]), axis=1)
    facing = np.concatenate([triangles[:, corner] for corner in (2, 0, 1)])
    arms = points[sides] - points[facing, None]
    cosine = (arms[:, 0] * arms[:, 1]).sum(axis=1) / np.linalg.norm(arms, axis=2).prod(axis=1)
    links, link_of = np.unique(sides, axis=0, return_inverse=True)
    diagonal = np.bincount(link_of.ravel(), cosine < np.cos(np.radians(74))) > 0
    return links[~diagonal & (np.linalg.norm(points[links[:, 0]] - points[links[:, 1]], axis=1) < _LONGEST_LINK_M)]


def _pieces(links: Ints, size: int) -> Ints:
    """For each point, a number it shares with the points it can both reach and be reached from."""
    graph = sparse.coo_array((np.ones(len(links)), tuple(links.T)), shape=(size, size))
    return sparse.csgraph.connected_components(graph, connection="strong")[1]


def _joined_to(anchors: Bools, links: Ints) -> Bools:
    piece = _pieces(np.vstack([links, links[:, ::-1]]), len(anchors))
    return np.isin(piece[links[:, 0]], piece[anchors])


def _straight_runs(points: Floats, links: Ints) -> list[list[int]]:
    """Links chained into streets that carry straight on at each junction."""
    unused: dict[int, list[int]] = defaultdict(list)
    for a, b in links.tolist():
        unused[a].append(b)
        unused[b].append(a)

    def bend(a: int, b: int, c: int) -> float:
        return abs(np.angle(complex(*points[c] - points[b]) / complex(*points[b] - points[a])))

    def take(a: int, b: int) -> int:
        unused[a].remove(b)
        unused[b].remove(a)
        return b

    runs = []
    for a, b in links.tolist():
        if b not in unused[a]:
            continue
        run = [a, take(a, b)]
        for _ in range(2):
            while ahead := [c for c in unused[run[-1]] if bend(run[-2], run[-1], c) < 0.45]:
                run.append(take(run[-1], ahead[0]))
            run.reverse()
        runs.append(run)
    return runs


def _with_one_way_streets(streets: list[Street], mains: list[Street]) -> list[Street]:
    """Make the streets around the centre one-way, wherever that traps nobody."""
    vertices, owner = shapely.get_coordinates([street.line for street in streets + mains], return_index=True)
    distinct, node = np.unique(vertices, axis=0, return_inverse=True)
    within = owner[:-1] == owner[1:]
    links, owner = np.column_stack([node.ravel()[:-1], node.ravel()[1:]])[within], owner[:-1][within]
    one_way: list[int] = []
    for index, street in enumerate(streets):
        if street.line.centroid.distance(shapely.Point(CENTRE)) < 220:
            both_ways = links[~np.isin(owner, [*one_way, index])]
            if not _pieces(np.vstack([links, both_ways[:, ::-1]]), len(distinct)).any():
                one_way.append(index)
    return [replace(street, oneway=index in one_way) for index, street in enumerate(streets)]
