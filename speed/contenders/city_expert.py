"""The same figures by the quickest methods known: label rasters, bulk geometry, prepared polygons and csgraph."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import pyproj
import rasterio
import rasterio.features
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

_BLOCK, _MOST_VERTICES = 512, 256
_EARTH = pyproj.Geod(ellps="WGS84")


def read(path: Path, *columns: str) -> Any:
    return pyogrio.read_dataframe(path, columns=list(columns), use_arrow=find_spec("pyarrow") is not None)


def outlines(wet: np.ndarray, transform: Any) -> np.ndarray:
    """Traced by blocks, built in bulk, and halved until each is quick to intersect."""
    points, ring_ends, polygon_ends = [], [0], [0]
    for top, left in np.ndindex(*(-(-size // _BLOCK) for size in wet.shape)):
        block = wet[top * _BLOCK : (top + 1) * _BLOCK, left * _BLOCK : (left + 1) * _BLOCK]
        place, corners = transform * transform.translation(left * _BLOCK, top * _BLOCK), []
        for outline, _ in rasterio.features.shapes(block.view(np.uint8), mask=block, transform=place):
            for ring in outline["coordinates"]:
                corners += ring
                ring_ends.append(ring_ends[-1] + len(ring))
            polygon_ends.append(len(ring_ends) - 1)
        points.append(np.array(corners).reshape(-1, 2))
    offsets = np.array(ring_ends), np.array(polygon_ends)
    rest, done = shapely.from_ragged_array(shapely.GeometryType.POLYGON, np.concatenate(points), offsets), []
    while len(rest):
        intricate = shapely.get_num_coordinates(rest) > _MOST_VERTICES
        done.append(rest[~intricate])
        west, south, east, north = shapely.bounds(rest := rest[intricate]).T
        wide, x, y = east - west > north - south, (west + east) / 2, (south + north) / 2
        low = shapely.box(west, south, np.where(wide, x, east), np.where(wide, north, y))
        high = shapely.box(np.where(wide, x, west), np.where(wide, south, y), east, north)
        parts = shapely.get_parts(shapely.intersection(np.tile(rest, 2), np.concatenate([low, high])))
        rest = parts[shapely.get_dimensions(parts) == 2]
    return np.concatenate(done)


def main(folder: Path) -> None:
    with rasterio.open(folder / "flood.tif") as source:
        wet, transform, crs = source.read(1) == 1, source.transform, source.crs
    with rasterio.open(folder / "population.tif") as source:
        people, cells = source.read(1, masked=True).filled(0).astype(float), source.transform
    to_degrees = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform
    to_metres = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform
    zones = read(folder / "zones.gpkg", "code").to_crs(crs)
    numbered = zip(zones.geometry, range(1, len(zones) + 1), strict=True)
    zone_of = rasterio.features.rasterize(numbered, wet.shape, transform=transform, dtype="uint16")
    figures: dict[str, np.ndarray] = {}

    def tally(figure: str, labels: np.ndarray, amounts: Any = None, times: float = 1) -> None:
        figures[figure] = figures.get(figure, 0) + np.bincount(labels, amounts, len(zones) + 1) * times

    def zone_at(degrees: np.ndarray) -> np.ndarray:
        columns, rows = np.floor(~transform * to_metres(*degrees.T)).astype(int)
        inside = (rows >= 0) & (rows < wet.shape[0]) & (columns >= 0) & (columns < wet.shape[1])
        return zone_of[rows * inside, columns * inside] * inside

    # Within a block, the population's cells are an affine function of the mask's pixels.
    for top, left in np.ndindex(*(-(-size // _BLOCK) for size in wet.shape)):
        window = np.s_[top * _BLOCK : (top + 1) * _BLOCK, left * _BLOCK : (left + 1) * _BLOCK]
        corners = transform * (np.add([[left], [top]], [[0, 1, 1, 0], [0, 0, 1, 1]]) * _BLOCK + 0.5)
        lon, lat = to_degrees(*corners)
        origin, across, _, down = np.array(~cells * (lon, lat)).T
        across, down = (across - origin) / _BLOCK, (down - origin) / _BLOCK
        rows, columns = np.nonzero(wet[window])
        x, y = ((origin[axis] + across[axis] * columns + down[axis] * rows).astype(int) for axis in (0, 1))
        labels, near = zone_of[window][rows, columns], people[y.clip(0, len(people) - 1), x.clip(0, len(people.T) - 1)]
        tally("affected_area_km2", labels, times=abs(_EARTH.polygon_area_perimeter(lon, lat)[0]) / _BLOCK**2 / 1e6)
        tally("people_exposed", labels, near, abs(across[0] * down[1] - across[1] * down[0]))

    flood = shapely.transform(outlines(wet, transform), to_degrees, interleaved=False)
    buildings = read(folder / "buildings.gpkg").geometry.to_numpy()
    hit = np.unique(shapely.STRtree(buildings).query(flood, "intersects")[1])
    tally("buildings_exposed", zone_at(shapely.get_coordinates(shapely.centroid(buildings[hit]))))
    del buildings

    roads = read(folder / "roads.gpkg", "oneway", "bridge")
    lines, ground = roads.geometry.to_numpy(), np.flatnonzero(roads["bridge"] != "yes")
    piece, road = shapely.STRtree(lines[ground]).query(flood, "intersects")
    shapely.prepare(flood)
    under = lines[ground[road]]
    crossing = ~shapely.contains_properly(flood[piece], under)
    under[crossing] = shapely.intersection(under[crossing], flood[piece[crossing]])
    points, owner = shapely.get_coordinates(shapely.get_parts(under), return_index=True)
    a, b = points[:-1][owner[1:] == owner[:-1]], points[1:][owner[1:] == owner[:-1]]
    tally("road_km_exposed", zone_at((a + b) / 2), _EARTH.inv(*a.T, *b.T)[2] / 1000)

    last = np.cumsum(shapely.get_num_coordinates(lines)) - 1
    ends = shapely.get_coordinates(lines)[np.concatenate([[0], last[:-1] + 1, last])]
    nodes, ids = np.unique(ends.view(complex).ravel(), return_inverse=True)
    (tail, head), two_way = ids.reshape(2, -1), (roads["oneway"] != "yes").to_numpy()
    squeeze = np.cos(np.radians(nodes.imag.mean())), 1
    nearest = KDTree(np.column_stack([nodes.real, nodes.imag]) * squeeze, balanced_tree=False)

    def connected(usable: np.ndarray, destinations: np.ndarray) -> np.ndarray:
        both = usable & two_way
        arcs = np.concatenate([head[usable], tail[both]]), np.concatenate([tail[usable], head[both]])
        graph = csr_array((np.ones(len(arcs[0])), arcs), shape=(len(nodes),) * 2)
        starts = nearest.query(shapely.get_coordinates(destinations) * squeeze)[1]
        return np.isfinite(dijkstra(graph, indices=starts, min_only=True))

    clinics, usable = read(folder / "facilities.gpkg").geometry.to_numpy(), np.ones(len(lines), dtype=bool)
    before = connected(usable, clinics)
    usable[ground[road]] = False
    after = connected(usable, np.delete(clinics, shapely.STRtree(clinics).query(flood, "intersects")[1]))
    rows, columns = np.nonzero(people)
    homes = np.column_stack(cells * (columns + 0.5, rows + 0.5))
    cut = (before & ~after)[nearest.query(homes * squeeze, workers=-1)[1]]
    tally("people_cut_off", zone_at(homes[cut]), people[rows, columns][cut])
    by_zone = {name: dict(zip(zones["code"], x[1:].tolist(), strict=True)) for name, x in figures.items()}
    print(json.dumps({"totals": {name: float(x.sum()) for name, x in figures.items()}, "by_zone": by_zone}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
