"""A water mask from a radar image."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from aftermap.core.errors import InputError
from aftermap.core.text import counted
from aftermap.grid.tiles import IN_PROCESS, Runner, Tile
from aftermap.layers.decoding import forget_decoded
from aftermap.layers.overviews import Overview, thinned
from aftermap.layers.raster import KNOWN_STATISTICS, Raster, Statistics, write_geotiff
from aftermap.layers.vocabulary import WATER_MASK_LEGEND
from aftermap.perception.drainage import MAX_HEIGHT_M, MAX_SLOPE_DEGREES, Uplands, find_uplands
from aftermap.perception.radar_change import Change, prepare_change
from aftermap.perception.radar_pixels import classify
from aftermap.perception.radar_scene import Scene, check_radar, prepare_scene
from aftermap.perception.water_mask import DRY, FLOOD, NOT_OBSERVED, PERMANENT, order_doubts, write_water

_LARGEST_WINDOW, _LARGEST_PATCH = 51, 500
_RELATIVE = "It was mapped from uncalibrated radar with relative thresholds, so dark dry ground may count as water."


def map_water(
    image: Raster,
    out: Path,
    *,
    before: Raster | None = None,
    dem: Raster | None = None,
    likelihood: bool = False,
    threshold_db: float | None = None,
    speckle_window: int = 7,
    min_patch_pixels: int = 8,
    runner: Runner = IN_PROCESS,
) -> Raster:
    """Write the water mask of `image` to `out`. Water that `before` also shows is permanent water.

    With `likelihood`, write instead how likely each pixel is to be water, from 0 to 100; water has 50 or more.
    `threshold_db` replaces the automatic thresholds, and applies to one band: the co-polarised one, if there is one.
    A `speckle_window` or `min_patch_pixels` of 1 turns that step off.
    """
    _check_options(threshold_db, speckle_window, min_patch_pixels)
    for given in [image, before] if before else [image]:
        check_radar(given)
        if out.resolve() == Path(given.path).resolve():
            raise InputError(f"{out}: is the radar image itself. Write the mask to another file.")
    if before:
        _check_pair(image, before)
    prepare = partial(
        prepare_scene,
        threshold_db=threshold_db,
        speckle_window=speckle_window,
        min_patch_pixels=min_patch_pixels,
        runner=runner,
    )
    scene, earlier = prepare(image), prepare(before) if before else None
    if earlier and threshold_db is not None and _kinds(scene) != _kinds(earlier):
        raise InputError(
            f"{earlier.image.title}: is in {earlier.channels[0].name} and {image.title} in {scene.channels[0].name}, "
            "so one threshold cannot serve both. Leave threshold_db out."
        )

    change = prepare_change(scene, earlier, runner, stated=threshold_db is not None) if earlier else None
    uplands = find_uplands(dem, image.grid.outline()) if dem and dem.grid.crs and image.grid.crs else None
    tally: Counter[str] = Counter()
    overview = Overview(image)

    def masks() -> Iterator[tuple[Tile, NDArray[np.uint8]]]:
        tiles = image.tiles_in_reading_order(runner)
        work = partial(_map_tile, scene, change, uplands, likelihood)
        outcomes = runner.map(work, tiles, f"Mapping water in {image.title}")
        for tile, (mask, counts, picture) in zip(tiles, outcomes, strict=True):
            tally.update(counts)
            overview.add(tile, picture)
            yield tile, mask

    if likelihood:
        tags = {"TIFFTAG_IMAGEDESCRIPTION": "Likelihood of water, 0 to 100: a score, not a calibrated probability."}
        write_geotiff(out, image.grid, masks(), dtype="uint8", nodata=NOT_OBSERVED, tags=tags)
    else:
        write_water(out, image, masks(), "" if scene.scale.calibrated else _RELATIVE)
    overview.keep()
    forget_decoded()
    scenes = [scene, change.earlier] if change else [scene]
    rules, gaps = _terrain_notes(dem, uplands, tally) if dem else ([], [])
    mapped = Raster(
        name=out.stem,
        role=None if likelihood else "flood",
        unit="%" if likelihood else None,
        date=image.date,
        credit=image.credit,
        path=str(out.resolve()),
        grid=image.grid,
        legend={} if likelihood else WATER_MASK_LEGEND,
        assumptions=(*(note for used in scenes for note in used.assumptions), *rules),
        warnings=(
            *(doubt for used in scenes for doubt in used.warnings),
            *_warnings(scene, earlier, tally, automatic=threshold_db is None),
            *gaps,
        ),
    )
    if not likelihood and tally["observed"]:
        KNOWN_STATISTICS[mapped] = _statistics(tally)
    return mapped


def _statistics(tally: Counter[str]) -> Statistics:
    observed, water, permanent = tally["observed"], tally["water"], tally["permanent"]
    counts = {DRY: observed - water, FLOOD: water - permanent, PERMANENT: permanent}
    held = [float(value) for value, count in counts.items() if count]
    return Statistics(observed, min(held), max(held), sum(value * count for value, count in counts.items()) / observed)


def _map_tile(
    scene: Scene, change: Change | None, uplands: Uplands | None, likelihood: bool, tile: Tile
) -> tuple[NDArray[np.uint8], Counter[str], NDArray[np.float32]]:
    """With its part of the overview, so that maps need not decode the image again."""
    return *classify(scene, change, uplands, likelihood, tile), thinned(scene.image, 0, tile)


def _check_options(threshold_db: float | None, speckle_window: int, min_patch_pixels: int) -> None:
    if threshold_db is not None and not (math.isfinite(threshold_db) and -50 <= threshold_db < 0):
        raise InputError(f"threshold_db is {threshold_db:g}; it must be in dB, from -50 to below 0, such as -18.")
    if speckle_window % 2 != 1 or not 1 <= speckle_window <= _LARGEST_WINDOW:
        raise InputError(f"speckle_window is {speckle_window}; it must be odd, from 1 (off) to {_LARGEST_WINDOW}.")
    if not 0 <= min_patch_pixels <= _LARGEST_PATCH:
        raise InputError(f"min_patch_pixels is {min_patch_pixels}; it must be from 1 (off) to {_LARGEST_PATCH}.")


def _check_pair(image: Raster, before: Raster) -> None:
    if not image.frame.matches(before.frame):
        raise InputError(
            f"{before.title}: is in {before.frame} but {image.title} is in {image.frame}, so they cannot be compared. "
            "Give two georeferenced images, or two plain images of one size."
        )
    if not image.grid.outline().intersection(before.grid.outline()).area:
        raise InputError(f"{before.title}: does not overlap {image.title}. Give a before image of the same place.")


def _kinds(scene: Scene) -> set[bool]:
    return {channel.cross_polarised for channel in scene.channels}


def _warnings(scene: Scene, earlier: Scene | None, tally: Counter[str], *, automatic: bool) -> Iterator[str]:
    title = scene.image.title
    if automatic and not any(channel.threshold.blocks for channel in scene.channels):
        levels = ", ".join(
            f"{channel.name} {scene.scale.spell(channel.threshold.water_db)}" for channel in scene.channels
        )
        yield f"{title}: no part shows both water and land clearly, so the fallback threshold was used ({levels})."
    if len(scene.channels) > 1 and tally["bright in one band"] > tally["water"] / 2:
        yield (
            f"{title}: most of the water is dark in only one polarisation. Wind on water does that, but so does "
            "bare, dry ground. Check the mask against the image."
        )
    yield "Radar misses water in towns and under vegetation, and can take sand, tarmac and hill shadow for water."
    if not earlier:
        yield "There is no before image, so rivers, lakes and the sea count as flood unless known as permanent."
        return
    yield from order_doubts(earlier.image.title, water=tally["water"], permanent=tally["permanent"])
    if not _kinds(scene) <= _kinds(earlier):
        yield f"{earlier.image.title}: lacks a polarisation of {title}, so some permanent water may count as flood."
    if tally["unseen before"]:
        yield (
            f"{earlier.image.title}: has no data under {counted(tally['unseen before'], 'water pixel')} "
            f"({tally['unseen before'] / tally['water']:.0%} of the water), which count as flood."
        )


def _terrain_notes(dem: Raster, uplands: Uplands | None, tally: Counter[str]) -> tuple[list[str], list[str]]:
    """Assumptions and warnings."""
    if uplands is None:
        return [], [f"{dem.title}: has no heights under the image, so hill shadow was not masked."]
    rule = (
        f"{dem.title}: ground steeper than {MAX_SLOPE_DEGREES:g} degrees, or over {MAX_HEIGHT_M:g} m above the nearest "
        f"drainage, is dry. That removed {counted(tally['upland'], 'dark pixel')}."
    )
    gap = f"{dem.title}: has no data under {counted(tally['no height'], 'water pixel')}, which may be hill shadow."
    return [rule], [gap] if tally["no height"] else []
