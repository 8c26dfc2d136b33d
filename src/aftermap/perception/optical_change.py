"""Burn, vegetation loss and landslide candidates, from optical images before and after."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from aftermap.core.arrays import Bools, Floats
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.grid.tiles import IN_PROCESS, Runner, Tile
from aftermap.layers.cards import Card
from aftermap.layers.raster import Raster
from aftermap.layers.vocabulary import DNBR, NDVI, NOT_OBSERVED, REFLECTANCE, UNAFFECTED_CLASS
from aftermap.perception.baselines import season_doubts
from aftermap.perception.class_masks import UNSEEN, write_mask
from aftermap.perception.computed import write_computed
from aftermap.perception.derived import INDICES, derive, normalised_difference, recipe_for
from aftermap.perception.optical_scene import Bands, CloudMask, View, briefly_titled, sample_windows, views_of
from aftermap.perception.patches import drop_small_patches
from aftermap.spatial.resampling import read_on

Change: TypeAlias = Literal["burn", "vegetation_loss", "landslides"]
CAVEATS = {
    "burn": "Burn is mapped from a fall in NBR, which harvest and clearing also cause; check it on the ground.",
    "vegetation_loss": "Vegetation loss is a fall in NDVI, whatever its cause: clearing, fire, harvest or the season.",
    "landslides": "These are landslide candidates: newly bare ground, as clearing and quarries also leave. Slides on "
    "ground that was already bare, and their run-out on flat ground, are missed. Check each against the images.",
}
_LANDSLIDE_LEGEND = {0: UNAFFECTED_CLASS, 1: "landslide candidate", UNSEEN: NOT_OBSERVED}
_INDEX = {"burn": "nbr", "vegetation_loss": "ndvi", "landslides": "ndvi"}
# Ground is fully vegetated from this NDVI (Sobrino and others 2004), and charred below this NBR.
_VEGETATED, _CHARRED = 0.5, -0.15
_MODERATE_BURN, _SMALLEST_SLIDE_CELLS = 0.27, 4


@dataclass(frozen=True)
class SlideRule:
    ndvi_drop: float = 0.25
    min_slope_degrees: float = 10


def change_card(after: Card, before: Card, change: Change) -> Card:
    """Raises NotApplicableError where the images cannot show `change`."""
    for image in (after, before):
        if image.role == "sar":
            raise NotApplicableError(f"{image.name}: is a radar image, and this method needs two optical ones.")
        recipe_for(image, _INDEX[change])
    if (after.name, after.date) == (before.name, before.date):
        raise NotApplicableError(f"{after.name}: there is no image of another date to compare it with.")
    if all((card.date or "")[:1].isdigit() for card in (after, before)) and str(before.date) > str(after.date):
        raise InputError(f"{before.name}: is of {before.date}, which is later than {after.name} ({after.date}).")
    card = replace(after, name=f"{change.replace('_', ' ')} in {after.name}", bands=("",))
    if change == "landslides":
        return replace(card, role="landslide", unit=None, legend=tuple(_LANDSLIDE_LEGEND.values()))
    return (
        replace(card, role="burn", unit=DNBR) if change == "burn" else replace(card, role="vegetation_drop", unit=NDVI)
    )


def map_change(
    image: Raster,
    before: Raster,
    change: Change,
    path: Path,
    *,
    clouds: CloudMask = None,
    clouds_before: CloudMask = None,
    dem: Raster | None = None,
    rule: SlideRule = SlideRule(),
    season_days: float = 20,
    runner: Runner = IN_PROCESS,
) -> Raster:
    """dNBR, the drop in NDVI, or a mask of landslide candidates, on the grid of `image`."""
    card = change_card(image.card(), before.card(), change)
    image, before = briefly_titled(image), briefly_titled(before)
    views = views_of(image, before, clouds, clouds_before)
    assert views.before
    notes, doubts = [f"{image.title} is compared with {before.title}."], [CAVEATS[change]]
    doubts += _order_doubts(views.after, views.before, _INDEX[change])
    if change == "vegetation_loss":
        doubts += season_doubts(replace(image.card(), role="vegetation"), [before.card()], season_days=season_days)
    if change != "landslides":
        notes.append("Lasting water counts as unaffected, and ground that is newly under water as not observed.")
        mapped = write_computed(
            image, card, partial(_drop_tile, views.after, views.before, _INDEX[change]), path, runner
        )
    else:
        slope = _slope(dem, image, path, runner) if dem else None
        steep = f", on a slope of {rule.min_slope_degrees:g} degrees or more in {dem.title}" if dem else ""
        notes.append(
            f"A candidate is {_SMALLEST_SLIDE_CELLS} cells or more where NDVI fell by over {rule.ndvi_drop:g} to below "
            f"{_VEGETATED:g} and the ground grew brighter in red{steep}."
        )
        if not dem:
            doubts.append("There is no DEM, so fields bared on flat ground count as landslide candidates too.")
        tiles = image.tiles_in_reading_order(runner)
        work = partial(_slide_tile, views.after, views.before, slope, rule)
        masks = zip(tiles, runner.map(work, tiles, f"Finding landslides in {image.title}"), strict=True)
        mapped = write_mask(
            path,
            image,
            masks,
            role="landslide",
            legend=_LANDSLIDE_LEGEND,
            colours=[(170, 70, 20)],
            caveat=" ".join(doubts),
        )
        mapped = replace(mapped, name=card.name)
    return mapped.noting(assumptions=[*notes, *views.assumptions], warnings=[*views.warnings, *doubts])


def changes_seen(image: Raster, before: Raster) -> Counter[str]:
    """A quick look: the cells newly under `water`, `burnt` or `bared`, in a sample of the pair."""
    seen: Counter[str] = Counter()
    views = [View(given, image.grid) for given in (image, before)]
    usable = all(x.image.unit == REFLECTANCE and {"red", "nir"} <= set(x.names) for x in views)
    if not usable or not image.frame.matches(before.frame):
        return seen
    for window in sample_windows(image.grid, 512, 3):
        now, then = (view.read(window) for view in views)
        bared = _bared(now, then, SlideRule().ndvi_drop)
        seen.update(water=int((_water(now) & ~_water(then) & ~np.isnan(then["nir"])).sum()), bared=int(bared.sum()))
        if "swir2" in now and "swir2" in then:
            seen["burnt"] += int(((_drop(now, then, "nbr") > _MODERATE_BURN) & ~bared).sum())
    return +seen


def _order_doubts(after: View, before: View, index: str) -> list[str]:
    """A swapped pair shows growth where there was loss, and so maps as unharmed."""
    fell = rose = cells = 0
    for window in sample_windows(after.grid, 256, 3):
        drop = _drop(after.read(window), before.read(window), index)
        fell += int((drop > _MODERATE_BURN).sum())
        rose += int((drop < -_MODERATE_BURN).sum())
        cells += drop.size
    if rose <= max(4 * fell, 0.005 * cells):
        return []
    return [
        f"From {before.image.title} to {after.image.title}, far more ground gained vegetation than lost it. If the "
        "images are swapped, or of different seasons, the loss is missed."
    ]


def _index(bands: Bands, index: str) -> Floats:
    return normalised_difference(*(bands[name] for name in INDICES[index]))


def _water(bands: Bands, share: float = 1) -> Bools:
    """Darker in the infrared than in green, which neither char nor soil is."""
    return np.asarray(bands.get("green", np.nan) > share * bands.get("swir1", bands["nir"]))


def _drop(now: Bands, then: Bands, index: str) -> Floats:
    drop = _index(then, index) - _index(now, index)
    # A shore cell that was nearly water has not been flooded.
    lasting = _water(then) | (_water(now) & _water(then, share=0.8))
    return np.where(lasting & ~np.isnan(drop), 0, np.where(_water(now), np.nan, drop))


def _drop_tile(after: View, before: View, index: str, tile: Tile) -> Floats:
    return _drop(after.read(tile), before.read(tile), index)


def _bared(now: Bands, then: Bands, ndvi_drop: float) -> Bools:
    bared = (_drop(now, then, "ndvi") > ndvi_drop) & (_index(now, "ndvi") < _VEGETATED) & (now["red"] > then["red"])
    return bared & ~(_index(now, "nbr") < _CHARRED) if "swir2" in now else bared


def _slope(dem: Raster, image: Raster, path: Path, runner: Runner) -> Raster:
    if not dem.frame.matches(image.frame) or not dem.grid.outline().intersection(image.grid.outline()).area:
        raise InputError(f"{dem.title}: does not cover {image.title}. Give a DEM of the same place.")
    return derive(dem, "slope", path.with_name(f"{path.stem}-slope.tif"), runner=runner)


def _slide_tile(after: View, before: View, slope: Raster | None, rule: SlideRule, tile: Tile) -> NDArray[np.uint8]:
    margin = _SMALLEST_SLIDE_CELLS
    padded = tile.padded(margin)
    now, then = after.read(padded), before.read(padded)
    bared, unseen = _bared(now, then, rule.ndvi_drop), np.isnan(_drop(now, then, "ndvi"))
    if slope and bared.any():
        degrees = read_on(slope, after.grid, padded)
        unseen |= bared & np.isnan(degrees)
        bared &= degrees >= rule.min_slope_degrees
    mask = np.where(unseen, UNSEEN, drop_small_patches(bared, _SMALLEST_SLIDE_CELLS))
    return mask[margin:-margin, margin:-margin].astype(np.uint8)
