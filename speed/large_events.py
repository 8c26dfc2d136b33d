"""Generate a large, seeded and noisy event: python speed/large_events.py radar|city [--scale S] -o DIR

The scale is the share of pixels and features. The ground shrinks with it, so densities and shapes stay the same.
"""

import argparse
import math
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pyproj
import rasterio
import rasterio.warp
import scipy.fft
import scipy.ndimage
import shapely
from rasterio.transform import from_origin
from rasterio.windows import Window

CRS, WEST, NORTH, PIXEL_M, TILE = "EPSG:32646", 400_000.0, 2_700_000.0, 10.0, 512
WET_SHARE, FLIPPED_SHARE, ONE_WAY_SHARE = 0.15, 0.003, 0.1
_COARSE = 8  # pixels to a cell of the relief
_TIFF = {"driver": "GTiff", "tiled": True, "blockxsize": TILE, "blockysize": TILE, "compress": "deflate"}


class Relief:
    """A fractal surface whose lowest ground is flooded. It is held coarsely and read at any pixels."""

    def __init__(
        self, side: int, random: np.random.Generator, *, longest_m: float = 15_000, slope: float = 1.9
    ) -> None:
        count = side // _COARSE + 2
        size = scipy.fft.next_fast_len(count, real=True)
        step = _COARSE * PIXEL_M
        waves = np.hypot(scipy.fft.fftfreq(size, step)[:, None], scipy.fft.rfftfreq(size, step))
        spectrum = scipy.fft.rfft2(random.standard_normal((size, size), dtype=np.float32))
        spectrum *= np.maximum(waves * longest_m, 1) ** -slope
        heights = scipy.fft.irfft2(spectrum, (size, size))[:count, :count]
        self.heights = (heights - np.quantile(heights[::2, ::2], WET_SHARE)) / heights.std()

    def tile(self, window: Window) -> np.ndarray:
        rows, columns = (np.arange(*span) / _COARSE for span in window.toranges())
        top, left = int(rows[0]), int(columns[0])
        near = self.heights[top : int(rows[-1]) + 2, left : int(columns[-1]) + 2]
        return _blend(_blend(near.T, columns - left).T, rows - top)

    def at(self, xy: np.ndarray) -> np.ndarray:
        cells = np.stack([NORTH - xy[:, 1], xy[:, 0] - WEST]) / (PIXEL_M * _COARSE)
        return scipy.ndimage.map_coordinates(self.heights, cells, order=1, mode="nearest")


def _blend(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    below, share = rows.astype(int), (rows % 1).astype(np.float32)[:, None]
    return np.ascontiguousarray(values[below] * (1 - share) + values[below + 1] * share)


def _tiles(side: int) -> Iterator[Window]:
    for top in range(0, side, TILE):
        for left in range(0, side, TILE):
            yield Window(left, top, min(TILE, side - left), min(TILE, side - top))


def _beyond_swath(window: Window, side: int) -> np.ndarray:
    """A wedge along the western edge, 3 % of the scene."""
    rows, columns = (np.arange(*span) for span in window.toranges())
    return columns < (0.06 * (side - rows))[:, None]


def _create(path: Path, side: int, **profile: Any) -> Any:
    place = {"crs": CRS, "transform": from_origin(WEST, NORTH, PIXEL_M, PIXEL_M), "width": side, "height": side}
    return rasterio.open(path, "w", **_TIFF, **place, **profile)


def radar(folder: Path, scale: float) -> None:
    """VV and VH in linear power, with the speckle of 4.4 looks over land that varies by 1.2 dB."""
    random, side = np.random.default_rng(1), round(20_000 * math.sqrt(scale))
    relief, land = Relief(side, random), Relief(side, random, longest_m=1_000, slope=1.2)
    speckle = random.gamma(4.4, 1 / 4.4, (4 * TILE, 4 * TILE)).astype(np.float32)
    profile = {"count": 2, "dtype": "float32", "nodata": -32768, "zlevel": 1, "bigtiff": "if_safer"}
    with _create(folder / "s1_rtc.tif", side, **profile, num_threads="all_cpus") as scene:
        scene.descriptions = ("VV", "VH")
        for window in _tiles(side):
            wet, beyond = relief.tile(window) < 0, _beyond_swath(window, side)
            cover = np.exp((land.tile(window) - 1) * np.float32(0.12 * math.log(10)))
            bands = np.empty((2, *wet.shape), np.float32)
            for band, (land_db, water_db) in zip(bands, ((-8.5, -21), (-15, -27)), strict=True):
                top, left = random.integers(3 * TILE, size=2)
                band[:] = np.where(wet, 10 ** (water_db / 10), cover * 10 ** (land_db / 10))
                band *= speckle[top : top + window.height, left : left + window.width]
                band[beyond] = -32768
            scene.write(bands, window=window)


def city(folder: Path, scale: float) -> None:
    random, side = np.random.default_rng(2), round(10_000 * math.sqrt(scale))
    relief, span = Relief(side, random), side * PIXEL_M

    def scaled(count: int, least: int) -> int:
        return max(least, round(count * scale))

    with _create(folder / "flood.tif", side, count=1, dtype="uint8", nodata=255) as mask:
        for window in _tiles(side):
            cells = (relief.tile(window) < 0).astype(np.uint8)
            cells.flat[random.integers(cells.size, size=round(cells.size * FLIPPED_SHARE))] ^= 1
            cells[_beyond_swath(window, side)] = 255
            mask.write(cells, 1, window=window)

    towns = random.uniform(0.01, 0.99, (scaled(2_000, 4), 2)) * (span, -span) + (WEST, NORTH)
    homes = towns[random.integers(len(towns), size=scaled(500_000, 100))]
    homes += random.normal(0, 300, homes.shape)
    _save(folder / "buildings.gpkg", _footprints(homes, random), building=random.choice(["house", "yes"], len(homes)))
    _population(folder / "population.tif", homes, span, 8e6 * scale, random)
    _roads(folder / "roads.gpkg", scaled(1_000_000, 400), span, relief, random)
    zones = _zones(scaled(500, 4), span)
    _save(folder / "zones.gpkg", zones, name=_names("Zone", len(zones)), code=_names("Z", len(zones), ""))
    for file, kind, count in (("facilities", "clinic", scaled(300, 5)), ("shelters", "shelter", scaled(200, 3))):
        points = shapely.points(homes[random.choice(len(homes), count, replace=False)])
        extra = {"capacity": random.integers(2, 40, count) * 50} if kind == "shelter" else {}
        _save(folder / f"{file}.gpkg", points, name=_names(kind.title(), count), amenity=[kind] * count, **extra)


def _names(word: str, count: int, gap: str = " ") -> list[str]:
    return [f"{word}{gap}{number + 1:03}" for number in range(count)]


def _save(path: Path, geometries: np.ndarray, **columns: Any) -> None:
    """In degrees, as OpenStreetMap and most open data come."""
    geopandas.GeoDataFrame(columns, geometry=geometries, crs=CRS).to_crs(4326).to_file(path)


def _footprints(centres: np.ndarray, random: np.random.Generator) -> np.ndarray:
    half = random.uniform(3, 10, (len(centres), 2))
    corners = half[:, :1] * np.array([-1, 1, 1, -1]) + 1j * half[:, 1:] * np.array([-1, -1, 1, 1])
    corners *= np.exp(1j * random.uniform(0, np.pi, (len(centres), 1)))
    return shapely.polygons(np.stack([corners.real, corners.imag], axis=2) + centres[:, None])


def _population(path: Path, homes: np.ndarray, span: float, total: float, random: np.random.Generator) -> None:
    """Cells of 3 arc-seconds. Most people live near buildings, and as in WorldPop no cell of the land is empty."""
    west, south, east, north = rasterio.warp.transform_bounds(CRS, 4326, WEST, NORTH - span, WEST + span, NORTH)
    cell = 3 / 3600
    height, width = math.ceil((north - south) / cell), math.ceil((east - west) / cell)
    lon, lat = pyproj.Transformer.from_crs(CRS, 4326, always_xy=True).transform(*homes.T)
    counts = np.histogram2d(north - lat, lon - west, (height, width), [(0, height * cell), (0, width * cell)])[0]
    people = (scipy.ndimage.gaussian_filter(counts, 1) + 0.05) * random.lognormal(0, 0.4, counts.shape)
    centres = np.meshgrid(west + (np.arange(width) + 0.5) * cell, north - (np.arange(height) + 0.5) * cell)
    x, y = pyproj.Transformer.from_crs(4326, CRS, always_xy=True).transform(*centres)
    inside = (x > WEST) & (x < WEST + span) & (y < NORTH) & (y > NORTH - span)
    people = np.where(inside, people * total / people[inside].sum(), -99999)
    place = {"crs": "EPSG:4326", "transform": from_origin(west, north, cell, cell), "width": width, "height": height}
    with rasterio.open(path, "w", **_TIFF, **place, count=1, dtype="float32", nodata=-99999) as grid:
        grid.write(people.astype(np.float32), 1)


def _roads(path: Path, edges: int, span: float, relief: Relief, random: np.random.Generator) -> None:
    """A jittered grid of bent streets with a third missing. `edges` are directed: a two-way street is two."""
    side = round(612 * math.sqrt(edges / 1e6))
    node = np.arange(side * side).reshape(side, side)
    row, column = np.divmod(node.ravel(), side)
    places = np.column_stack([column, row]) + 0.5 + random.uniform(-0.25, 0.25, (side * side, 2))
    places = places * (span / side, -span / side) + (WEST, NORTH)
    tail, head = np.concatenate([[node[:-1].ravel(), node[1:].ravel()], [node[:, :-1].ravel(), node[:, 1:].ravel()]], 1)
    line = np.where(head - tail == 1, row[tail], column[tail])
    main = [line % 100 == 10, line % 50 == 35, line % 25 == 22]
    local = random.choice(["residential", "unclassified", "track"], len(tail), p=[0.7, 0.2, 0.1])
    classes = np.select(main, ["primary", "secondary", "tertiary"], local)
    is_main = np.any(main, axis=0)
    kept = np.sort(np.argsort(random.random(len(tail)) - is_main)[: round(edges / (2 - ONE_WAY_SHARE))])
    tail, head, classes, is_main = tail[kept], head[kept], classes[kept], is_main[kept]
    one_way = np.zeros(len(kept), bool)
    one_way[random.choice(np.flatnonzero(~is_main), 2 * len(kept) - edges, replace=False)] = True
    tail, head = np.where(random.random(len(kept)) < 0.5, [tail, head], [head, tail])
    bends = (places[tail] + places[head]) / 2 + random.uniform(-0.05, 0.05, (len(kept), 2)) * span / side
    bridge = random.random(len(kept)) < np.where(relief.at(bends) < 0, np.where(is_main, 0.5, 0.01), 0.001)
    lines = shapely.linestrings(np.stack([places[tail], bends, places[head]], axis=1))
    _save(path, lines, highway=classes, oneway=np.where(one_way, "yes", "no"), bridge=np.where(bridge, "yes", None))


def _zones(count: int, span: float) -> np.ndarray:
    """A grid bent by waves, 360 vertices to a zone. Neighbours share their vertices exactly."""
    across = math.ceil(math.sqrt(count * 1.25))
    down = max(1, round(count / across))
    steps, ends = np.arange(90), np.full(90, 90)
    ring_x = np.concatenate([steps, ends, 90 - steps, 0 * ends])
    ring_y = np.concatenate([0 * ends, steps, ends, 90 - steps])
    row, column = np.divmod(np.arange(across * down)[:, None], across)
    x, y = (column * 90 + ring_x) / 90, (row * 90 + ring_y) / 90
    x = x + 0.08 * np.sin(5.1 * y + 1.3 * x) + 0.015 * np.sin(37 * y)
    y = y + 0.08 * np.sin(4.3 * x + 1.7 * y) + 0.015 * np.sin(41 * x)
    return shapely.polygons(np.stack([WEST + x * span / across, NORTH - y * span / down], axis=2))


EVENTS: dict[str, Callable[[Path, float], None]] = {"radar": radar, "city": city}


def generate(kind: str, scale: float, folder: Path) -> None:
    """The folder appears only when it is whole."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    partial = Path(tempfile.mkdtemp(prefix=".partial-", dir=folder.parent))
    try:
        EVENTS[kind](partial, scale)
        (partial / "event.toml").write_text(f'format = 1\nname = "Generated {kind}"\nsynthetic = true\n')
        partial.chmod(0o755)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=EVENTS)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("-o", "--out", type=Path, required=True)
    options = parser.parse_args()
    if options.out.exists() and any(options.out.iterdir()):
        parser.error(f"{options.out} is not empty")
    generate(options.kind, options.scale, options.out)


if __name__ == "__main__":
    main()
