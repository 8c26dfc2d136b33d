"""Writing a mask that says what it is, so that it reads back with its role, legend and caveat."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from aftermap.grid.tiles import Tile
from aftermap.layers.raster import Raster, write_geotiff

UNSEEN = 255
_GROUND, _GREY = (244, 241, 234, 255), (160, 160, 160, 0)


def write_mask(
    path: Path,
    image: Raster,
    tiles: Iterable[tuple[Tile, NDArray[np.uint8]]],
    *,
    role: str,
    legend: Mapping[int, str],
    colours: Sequence[tuple[int, int, int]],
    caveat: str = "",
) -> Raster:
    """On the grid of `image`. `colours` are those of the values from 1; the last serves for any more."""
    marked = {value: (*colours[min(value, len(colours)) - 1], 255) for value in legend if 0 < value < UNSEEN}
    tags = {"AFTERMAP_ROLE": role, "AFTERMAP_FORMAT": "1", "AFTERMAP_LEGEND": json.dumps(dict(legend))}
    tags |= {"AFTERMAP_CAVEAT": caveat} if caveat else {}
    palette = {0: _GROUND, **marked, UNSEEN: _GREY}
    write_geotiff(path, image.grid, tiles, dtype="uint8", nodata=UNSEEN, tags=tags, colours=palette)
    return Raster(
        name=path.stem,
        role=role,
        date=image.date,
        credit=image.credit,
        path=str(path.resolve()),
        grid=image.grid,
        legend=dict(legend),
    )
