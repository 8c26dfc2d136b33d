"""What computed rasters share: which band is read, and how the result is written."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from aftermap.core.arrays import Floats
from aftermap.core.errors import InputError
from aftermap.grid.tiles import Runner, Tile
from aftermap.layers.cards import Card
from aftermap.layers.raster import Band, Raster, write_geotiff


def require_one_measure(layer: Card) -> None:
    if layer.role == "optical" and len(layer.bands) > 1:
        raise InputError(f"{layer.name}: is an image of several bands. Take an index or a band with derive_raster.")


def first_band_notes(raster: Raster) -> list[str]:
    if len(raster.bands) == 1:
        return []
    name = raster.bands[0].name
    return [f"{raster.title}: its first band{f' ({name})' if name else ''} is used. derive_raster takes another."]


def write_computed(source: Raster, card: Card, compute: Callable[[Tile], Floats], path: Path, runner: Runner) -> Raster:
    """The raster that `card` describes, on the grid of `source`."""
    tiles, filled = source.tiles_in_reading_order(runner), []

    def computed() -> Iterator[tuple[Tile, Floats]]:
        for tile, values in zip(tiles, runner.map(compute, tiles, f"Computing {card.name}"), strict=True):
            known = np.isfinite(values)
            filled.append(known.any())
            yield tile, np.where(known, values, np.nan).astype(np.float32)

    write_geotiff(path, source.grid, computed(), dtype="float32", nodata=np.nan)
    return Raster(
        name=card.name,
        role=card.role,
        date=card.date,
        credit=source.credit,
        path=str(path),
        grid=source.grid,
        bands=(Band(name=card.bands[0]),),
        unit=card.unit,
        warnings=() if any(filled) else (f"The {card.name} has no value anywhere.",),
    )
