"""Joining the files of one optical scene, a band in each, into one layer."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.layers.layer import Layer
from aftermap.layers.raster import Band, Raster
from aftermap.layers.reading.names import band_in
from aftermap.layers.vocabulary import OPTICAL_BANDS, SCENE_CLASSES


def join_bands(layers: Sequence[Layer]) -> list[Layer]:
    scenes: dict[tuple[Path, str], list[Raster]] = {}
    for layer in layers:
        if isinstance(layer, Raster) and len(layer.bands) == 1 and (named := band_in(_file(layer).stem)):
            folder = _file(layer).parent
            if layer.role == "optical" or (layer.role == "not_observed" and named[1].upper() == SCENE_CLASSES):
                scene = folder.parent if re.fullmatch(r"R\d0m", folder.name) else folder
                scenes.setdefault((scene, named[0]), []).append(layer)
    joined = list(layers)
    for (folder, name), parts in scenes.items():
        if len(parts) > 1 and any(part.role == "optical" for part in parts):
            joined[joined.index(parts[0])] = _scene(parts, name or folder.name)
            joined = [layer for layer in joined if layer not in parts]
    return joined


def _file(raster: Raster) -> Path:
    return Path(raster.path, *raster.bands[0].member)


def _scene(parts: list[Raster], name: str) -> Raster:
    finest_first = sorted(parts, key=lambda part: -part.grid.shape[0])
    images = list({x.bands[0].name: x for x in finest_first[::-1] if x.role == "optical"}.values())
    order = {band: at for at, band in enumerate(OPTICAL_BANDS)}
    images.sort(key=lambda part: (order.get(part.bands[0].name, len(order)), part.bands[0].name))
    classes = next((part for part in finest_first if part.role != "optical"), None)
    finest = max(images, key=lambda part: part.grid.shape[0])
    for part in parts:
        if part.grid.crs != finest.grid.crs or not np.allclose(
            _extent(part, finest), _extent(finest, finest), atol=0.5
        ):
            raise InputError(f"{part.path} and {finest.path} are bands of one scene, but do not cover the same ground.")
    # Dark cells in one band show that the offset was removed from all; a stated or tagged one holds for all.
    stated = [x for x in images if x.sources[0].offset is not None or x.sources[0].scale is not None]
    leading = next(iter(stated), None) or min(images, key=lambda part: abs(part.bands[0].offset))

    def band_of(part: Raster) -> Band:
        band = replace(part.bands[0], path=part.path)
        alike = part in images and part not in stated and band.scale == leading.bands[0].scale
        return replace(band, offset=leading.bands[0].offset) if alike else band

    bands = [band_of(part) for part in images]
    if "nir" not in {band.name for band in bands}:
        bands = [replace(band, name="nir") if band.name == "B8A" else band for band in bands]
    notes = [f"{listing((part.title for part in parts), limit=6)} are read as one scene, on the grid of the finest."]
    if classes:
        notes.append(f"Cells that {classes.title} marks as cloud, shadow or defective are taken as no data.")
    sources = [source for part in parts for source in part.sources]
    return replace(
        leading,
        name=next((part.sources[0].name for part in images if part.sources[0].name), name),
        path=finest.path,
        grid=finest.grid,
        date=next((part.date for part in images if part.sources[0].date), leading.date),
        bands=tuple(bands),
        screen=band_of(classes) if classes else None,
        sources=tuple(x for at, x in enumerate(sources) if x not in sources[:at]),
    ).noting(assumptions=notes)


def _extent(part: Raster, finest: Raster) -> list[float]:
    """In cells of the finest band."""
    a, _, c, _, e, f = part.grid.transform
    rows, cols = part.grid.shape
    return [edge / abs(finest.grid.transform[0]) for edge in (c, f, c + a * cols, f + e * rows)]
