"""A raster in colour: from an overview when far out, and from a window of its file when close."""

import math
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aftermap.api.workbench.home import Home, NotFoundError, stamp
from aftermap.api.workbench.maps.styles import DISTINCT, GRADES, GREY, HEAT, WATER, shades
from aftermap.api.workbench.maps.world import TILE_PX, from_world
from aftermap.api.workbench.replies import Found, LegendEntry
from aftermap.core.arrays import Floats
from aftermap.grid.tiles import Tile
from aftermap.layers import vocabulary as words
from aftermap.layers.confinement.fence import Fence
from aftermap.layers.confinement.vetting import Vetting
from aftermap.layers.mosaic import Mosaic
from aftermap.layers.raster import Raster
from aftermap.layers.reading.formats import source_files
from aftermap.layers.source import Source
from aftermap.plans import codec
from aftermap.reports.display import label, sentence_case, shown, unit_sign

_OVERVIEW_PX, _STRIP_CELLS, _WINDOW_CELLS = 2048, 2**24, 2**23
_CLEAR = (words.DRY, words.UNAFFECTED_CLASS, words.BACKGROUND, words.OBSERVED)
_NAMED = {words.FLOOD: WATER[2], words.PERMANENT_WATER: "#1d3f57", words.NOT_OBSERVED: GREY, **GRADES}
_RAMPS = {"flood_depth": WATER, "dem": ("#dfe8d0", "#d9d2a6", "#b9a27c", "#8a7460")}
_RAMPS |= {"population": ("#e6dff0", "#b3a2d1", "#7d68b0", "#46307d")}
_RAMPS |= dict.fromkeys(("tree_cover", "vegetation", "vegetation_normal"), ("#eef3cf", "#8cc07a", "#1c6b3a"))
_ZERO_IS_NOTHING = ("flood_depth", "population", "forest_loss", "built_up", "tree_cover")


def pack_cells(raster: Raster, folder: Path) -> tuple[dict[str, Any], list[LegendEntry], int]:
    """What `Cells` needs beside the overview, the legend, and the drawing order."""
    image = raster.role in ("optical", "sar") or (len(raster.bands) >= 3 and not raster.unit)
    names, colours = [band.name for band in raster.bands], ("red", "green", "blue")
    bands = [0]
    if image and raster.role != "sar" and len(names) >= 3:
        bands = [names.index(colour) for colour in colours] if set(colours) <= set(names) else [0, 1, 2]
    height, width = raster.grid.shape
    step = math.ceil(max(height, width) / _OVERVIEW_PX)
    rows = max(_STRIP_CELLS // (width * step), 1) * step
    strips = [Tile(top, 0, min(rows, height - top), width) for top in range(0, height, rows)]
    values = np.array([np.vstack([raster.read(x, band)[::step, ::step].copy() for x in strips]) for band in bands])
    parts = [member.raster for member in raster.members] if isinstance(raster, Mosaic) else [raster]
    paths = dict.fromkeys(path for x in parts for path in (x.path, *(band.path for band in x.bands)) if path)
    files = {str(file): stamp(file) for path in paths for file in source_files(Source(path=path))}
    about: dict[str, Any] = {"bands": bands, "step": step, "paths": list(paths), "files": files}
    sample = values[:, :: 1 + values.shape[1] // 700, :: 1 + values.shape[2] // 700]
    known, legend = sample[np.isfinite(sample)], list[LegendEntry]()
    if image:
        about["decibels"] = raster.unit == words.LINEAR_POWER
        known = _decibels(known) if about["decibels"] else known
        about["stretch"] = np.percentile(known, [1, 99]).tolist() if len(known) else [0, 1]
    else:
        about["edges"], about["colours"], legend = _classes(raster, known)
    np.save(folder / "overview.npy", _coloured(values, about))
    with (folder / "raster.npz").open("wb") as stream:
        codec.save(raster, stream)
    return about, legend, 0 if image else 2 if raster.role in words.MOMENT_ROLES else 1


def _classes(raster: Raster, known: Floats) -> tuple[list[float], list[str | None], list[LegendEntry]]:
    """The least value and the colour of each class. No colour leaves it clear."""
    ramp = _RAMPS.get(raster.role or "", HEAT)
    if raster.legend:
        edges = [float(value) for value in sorted(raster.legend)]
        names = [raster.legend[value] for value in sorted(raster.legend)]
        others = [name for name in dict.fromkeys(names) if name not in (*_CLEAR, *_NAMED)]
        ordered = raster.role in words.MOMENT_ROLES
        palette = _NAMED | dict(zip(others, shades(HEAT, len(others)) if ordered else DISTINCT * 32, strict=False))
        colours = [None if name in _CLEAR else palette.get(name, GREY) for name in names]
    else:
        sparse = raster.role in _ZERO_IS_NOTHING
        known = known[known > 0] if sparse else known
        cuts = np.quantile(known, np.linspace(0, 1, 7)[1:-1]) if len(known) else np.empty(0)
        inner = sorted({float(f"{cut:.4g}" if abs(cut) >= 100 else f"{cut:.2g}") for cut in cuts})
        unit = f" {unit_sign(raster.unit) or raster.unit}" if raster.unit else ""
        edges = [1e-30 if sparse else -3e38, *inner]
        spans = [f"{low:g} to under {high:g}{unit}" for low, high in pairwise(inner)]
        names = [f"under {inner[0]:g}{unit}", *spans, f"{inner[-1]:g}{unit} or more"] if inner else ["any value"]
        colours = list(shades(ramp, len(names)))
    entries = {name: colour for name, colour in zip(names, colours, strict=True) if colour}
    return edges, colours, [LegendEntry(label=sentence_case(name), colour=x) for name, x in entries.items()]


def _decibels(power: Floats) -> Floats:
    return 10 * np.log10(np.maximum(power, 1e-6))


def _coloured(values: Floats, about: dict[str, Any]) -> NDArray[np.uint8]:
    seen = np.isfinite(values).all(axis=0)
    if "stretch" in about:
        low, high = about["stretch"]
        light = ((_decibels(values) if about["decibels"] else values) - low) / (high - low or 1)
        bands = (np.clip(np.nan_to_num(light), 0, 1) * 255).astype(np.uint8)
        return np.dstack([*(bands if len(bands) == 3 else [bands[0]] * 3), seen * np.uint8(255)])
    table = [(*bytes.fromhex(colour[1:]), 200) if colour else (0, 0, 0, 0) for colour in (None, *about["colours"])]
    codes = np.searchsorted(np.array(about["edges"], dtype=np.float32), values[0], side="right")
    return np.array(table, dtype=np.uint8)[codes * seen]


class Cells:
    def __init__(self, folder: Path, about: dict[str, Any], home: Home) -> None:
        self._about, self._uploads = about, home.uploads
        self._raster: Raster = codec.load(folder / "raster.npz")
        self._overview = np.load(folder / "overview.npy", mmap_mode="r")
        self.pixels = self._raster.frame.pixels

    def draw(self, corner: Floats, scale: float) -> NDArray[np.uint8] | None:
        down, across = (np.indices((TILE_PX, TILE_PX)).reshape(2, -1) + 0.5) / scale
        grid, step = self._raster.grid, self._about["step"]
        x, y = grid.to_cells(*from_world(np.column_stack([across, down]) + corner, self.pixels).T)
        inside = (x >= 0) & (x < grid.shape[1]) & (y >= 0) & (y < grid.shape[0])
        if not inside.any():
            return None
        cols, rows = x[inside].astype(int), y[inside].astype(int)
        window = Tile(int(rows.min()), int(cols.min()), int(np.ptp(rows)) + 1, int(np.ptp(cols)) + 1)
        cells, picture = window.height * window.width, np.zeros((TILE_PX**2, 4), dtype=np.uint8)
        if step == 1 or cells > min(len(rows) * step**2 / 2, _WINDOW_CELLS) or not self._is_unchanged():
            picture[inside] = self._overview[rows // step, cols // step]
        else:
            picked = [self._raster.read(window, n)[rows - window.row, cols - window.col] for n in self._about["bands"]]
            picture[inside] = _coloured(np.array(picked)[:, None], self._about)[0]
        return picture.reshape(TILE_PX, TILE_PX, 4)

    def at(self, at: Floats, scale: float) -> list[Found]:
        raster, (x, y) = self._raster, from_world(at[None], self.pixels).T
        if not self._is_unchanged():
            raise NotFoundError(f"{raster.title}: has changed or gone since this map was made.")
        properties = {}
        for band in self._about["bands"]:
            if np.isfinite(value := float(raster.sample(x, y, band)[0])):
                text = raster.legend.get(int(value)) or f"{shown(value, raster.unit)} {unit_sign(raster.unit)}".strip()
                name = (raster.bands[band].name or f"band {band + 1}") if len(raster.bands) > 1 else raster.role
                properties[label(name or "value")] = text
        return [Found(properties=properties)] if properties else []

    def _is_unchanged(self) -> bool:
        if any(stamp(Path(file)) != known for file, known in self._about["files"].items()):
            return False
        # A sidecar that was uploaded since could lead GDAL elsewhere.
        for path in self._about["paths"]:
            if Path(path).is_relative_to(self._uploads):
                Vetting(Fence.around([self._uploads])).check(Source(path=path))
        return True
