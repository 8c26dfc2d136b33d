"""Rasters derived from one layer: spectral indices, radar in decibels, terrain, or one band."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from aftermap.core.arrays import Floats
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import fold, listing, suggest
from aftermap.grid.tiles import IN_PROCESS, Runner, Tile
from aftermap.layers.cards import Card
from aftermap.layers.raster import Raster
from aftermap.layers.vocabulary import DECIBELS, LINEAR_POWER, NDVI, REFLECTANCE
from aftermap.perception import terrain
from aftermap.perception.computed import write_computed
from aftermap.perception.speckle import FILL_REACH, to_power
from aftermap.spatial.cell_units import DEGREES
from aftermap.spatial.metric import metric_of

# Each is (first - second) / (first + second).
INDICES = {
    "ndvi": ("nir", "red"),
    "nbr": ("nir", "swir2"),
    "ndwi": ("green", "nir"),
    "mndwi": ("green", "swir1"),
    "ndmi": ("nir", "swir1"),
    "ndbi": ("swir1", "nir"),
}
RADAR = ("vv_db", "vh_db", "hh_db", "hv_db", "db")
_TERRAIN: dict[str, Callable[[Floats, Floats], Floats]] = {
    "slope": terrain.slope,
    "aspect": terrain.aspect,
    "hillshade": terrain.hillshade,
}


@dataclass(frozen=True)
class Recipe:
    """The card of the result, and the positions of the bands that it is made from."""

    what: str
    card: Card
    bands: tuple[int, ...] = (0,)


def normalised_difference(first: Floats, second: Floats) -> Floats:
    """Atmospheric correction can leave dark ground below zero reflectance. That counts as zero, which keeps the
    index between -1 and 1."""
    first, second = np.maximum(first, 0, dtype=float), np.maximum(second, 0, dtype=float)
    with np.errstate(invalid="ignore"):
        return (first - second) / (first + second)


def window_mean(values: Floats, width: int) -> Floats:
    """Of the cells with a value. A gap stays a gap."""
    from scipy.ndimage import correlate1d

    def summed(cells: Floats) -> Floats:
        # Not a running sum, whose rounding would depend on where the tile begins.
        return correlate1d(correlate1d(cells, np.ones(width), 0, mode="constant"), np.ones(width), 1, mode="constant")

    known = ~np.isnan(values)
    total, count = summed(np.where(known, values, 0).astype(float)), summed(known.astype(float))
    return np.where(known, total / np.maximum(count, 1), np.nan)


def recipe_for(layer: Card, what: str, *, smooth_cells: int = 1) -> Recipe:
    """Raises NotApplicableError where the layer cannot give `what`."""
    what, names = fold(what), [fold(name) for name in layer.bands]
    if smooth_cells % 2 == 0:
        raise InputError("`smooth_cells` must be odd, so that the window has a middle.")
    if smooth_cells > 1 and (layer.legend or layer.unit in ("year", "people") or what == "aspect"):
        raise InputError(f"{layer.name}: classes, years, counts and bearings cannot be smoothed.")

    def made(role: str | None, unit: str | None, bands: tuple[int, ...] = (0,), band: str = "") -> Recipe:
        card = replace(layer, name=f"{what} of {layer.name}", role=role, unit=unit, legend=(), bands=(band,))
        return Recipe(what, card, bands)

    if what in INDICES and fold(layer.unit or "") != what:
        return made("vegetation" if what == "ndvi" else what, what.upper(), _index_bands(layer, what))
    if what in RADAR:
        band = _radar_band(layer, what)
        return made("sar", DECIBELS, (band,), layer.bands[band])
    if what in _TERRAIN:
        if layer.role != "dem":
            raise NotApplicableError(f"{layer.name}: {what} needs heights. If it holds them, use --layer dem=PATH.")
        return made(what, None if what == "hillshade" else DEGREES)
    numbered = [f"band {number}" for number in range(1, len(names) + 1)]
    own = what in INDICES or (what, layer.role) == ("elevation", "dem")
    if not own and what not in (*names, *numbered):
        known = [*INDICES, *RADAR, *_TERRAIN, *(name or number for name, number in zip(names, numbered, strict=True))]
        raise InputError(f"'{what}' is neither something to derive nor a band of {layer.name}. {suggest(what, known)}")
    band = 0 if own else names.index(what) if what in names else numbered.index(what)
    role = "vegetation" if layer.unit == NDVI and not layer.role else layer.role
    return Recipe("band", replace(layer, role=role, bands=(layer.bands[band],)), (band,))


def derive(layer: Raster, what: str, path: Path, *, smooth_cells: int = 1, runner: Runner = IN_PROCESS) -> Raster:
    recipe, notes = recipe_for(layer.card(), what, smooth_cells=smooth_cells), []
    if recipe.what == "band" and smooth_cells == 1:
        bands = (layer.bands[recipe.bands[0]],)
        return replace(layer, role=recipe.card.role, bands=bands, assumptions=(), warnings=())
    if recipe.what in _TERRAIN:
        metric_of(layer.frame, layer.title)
        notes.append(f"Terrain is measured across two cells of {layer.title}, so anything narrower is smoothed away.")
    if smooth_cells > 1:
        notes.append(f"{layer.title}: each cell is the mean of the {smooth_cells} x {smooth_cells} around it.")
    compute = partial(_derive_tile, layer, recipe, smooth_cells)
    return write_computed(layer, recipe.card, compute, path, runner).noting(assumptions=notes)


def _index_bands(layer: Card, what: str) -> tuple[int, ...]:
    needed, index = INDICES[what], what.upper()
    if layer.role != "optical":
        raise NotApplicableError(
            f"{layer.name}: {index} needs an optical image. If it is one, use --layer optical=PATH."
        )
    missing = [name for name in needed if name not in layer.bands]
    if missing and layer.unit != REFLECTANCE and len(layer.bands) in (3, 4):
        raise NotApplicableError(
            f"{layer.name}: is a true-colour image. {index} needs reflectance in the {listing(needed)} bands, and "
            "display colours hold no infrared. Use the multispectral product, such as Sentinel-2 L2A."
        )
    if missing:
        raise NotApplicableError(
            f"{layer.name}: {index} needs the {listing(needed)} bands, and it has no {listing(missing, joiner='or')}. "
            f"Its named bands are: {listing(filter(None, layer.bands))}."
        )
    if layer.unit != REFLECTANCE:
        raise NotApplicableError(
            f"{layer.name}: holds display values or counts of an unknown scale, and {index} needs reflectance. "
            "If that is what it holds, state its `unit` in event.toml."
        )
    return tuple(layer.bands.index(name) for name in needed)


def _radar_band(layer: Card, what: str) -> int:
    if layer.role != "sar":
        raise NotApplicableError(f"{layer.name}: {what} needs a radar image. If it is one, use --layer sar=PATH.")
    if layer.unit not in (DECIBELS, LINEAR_POWER):
        raise NotApplicableError(f"{layer.name}: is uncalibrated, so it cannot be put in decibels.")
    names = [name.upper() for name in layer.bands]
    if what == "db":
        return 0
    if (wanted := what[:2].upper()) not in names:
        raise NotApplicableError(
            f"{layer.name}: has no band known to be {wanted}. Its named bands are: {listing(filter(None, names))}. "
            "'db' takes the first, whatever it is."
        )
    return names.index(wanted)


def _derive_tile(layer: Raster, recipe: Recipe, smooth_cells: int, tile: Tile) -> Floats:
    margin = smooth_cells // 2 + FILL_REACH
    window = tile.padded(margin)
    radar = layer.role == "sar" and layer.unit in (DECIBELS, LINEAR_POWER)
    if recipe.what in INDICES:
        values = normalised_difference(*(layer.read(window, band) for band in recipe.bands))
    elif recipe.what in _TERRAIN:
        steps = terrain.ground_steps(layer.grid, window)
        values = _TERRAIN[recipe.what](*terrain.gradient(layer.read(window.padded(1)), steps))
    else:
        stored = values = layer.read(window, recipe.bands[0])
    if radar:
        # Backscatter is averaged as power: a mean of decibels is biased low.
        values = to_power(stored, decibels=layer.unit == DECIBELS)
    if smooth_cells > 1:
        values = window_mean(values, smooth_cells)
    if radar and recipe.card.unit == DECIBELS:
        unchanged = layer.unit == DECIBELS and smooth_cells == 1
        values = np.where(np.isnan(values), np.nan, stored) if unchanged else 10 * np.log10(values, dtype=float)
    return values[margin:-margin, margin:-margin]
