"""The water mask as a file, and marking known permanent water in one."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Geometries
from aftermap.grid.gdal import open_raster
from aftermap.grid.tiles import Runner, Tile
from aftermap.layers import vocabulary
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.perception.class_masks import UNSEEN, write_mask
from aftermap.perception.lookup import burn
from aftermap.spatial.regions import marked_ground

DRY, FLOOD, PERMANENT, NOT_OBSERVED = 0, 1, 2, UNSEEN
_COLOURS = ((0, 150, 230), (20, 50, 120))


def write_water(out: Path, image: Raster, tiles: Iterable[tuple[Tile, NDArray[np.uint8]]], caveat: str = "") -> None:
    write_mask(out, image, tiles, role="flood", legend=vocabulary.WATER_MASK_LEGEND, colours=_COLOURS, caveat=caveat)


def with_permanent_water(mask: Raster, water: Raster | Features, out: Path, runner: Runner) -> Raster:
    """The mask, with the flood that lies in `water` marked as permanent."""
    shapes = marked_ground(water, unmarked=(vocabulary.DRY, vocabulary.NOT_OBSERVED), runner=runner)
    parts = mask.grid.shapes_to_cells(shapes)[1] if len(shapes) else shapes
    if shapely.is_empty(parts).all():
        return mask.noting(warnings=[f"{water.title}: has no permanent water inside the image."])
    tiles, index = runner.tiles(mask.grid.shape), shapely.STRtree(parts)
    boxes = [shapely.box(tile.col, tile.row, tile.col + tile.width, tile.row + tile.height) for tile in tiles]
    work = [(tile, parts[index.query(box)]) for tile, box in zip(tiles, boxes, strict=True)]
    marked = runner.map(partial(_marked, mask), work, "Marking permanent water")
    with open_raster(mask.bands[0].address(mask.path)) as dataset:
        caveat = dataset.tags().get("AFTERMAP_CAVEAT", "")
    write_water(out, mask, zip(tiles, marked, strict=True), caveat)
    return replace(mask, path=str(out.resolve())).noting(assumptions=[f"Water inside {water.title} is permanent."])


def _marked(mask: Raster, work: tuple[Tile, Geometries]) -> NDArray[np.uint8]:
    tile, parts = work
    values = np.nan_to_num(mask.read(tile), nan=NOT_OBSERVED).astype(np.uint8)
    values[(values == FLOOD) & burn(parts, tile)] = PERMANENT
    return values


def order_doubts(before: str, *, water: int, permanent: int) -> list[str]:
    """Swapped images, or a before image that is flooded too, leave almost no flood. Both counts are of cells."""
    if not water or permanent < 0.8 * water:
        return []
    return [
        f"{before}: already shows {permanent / water:.0%} of the water, which is therefore not flood. If it is "
        "the later image, or was taken during the flood, the flood is missed."
    ]
