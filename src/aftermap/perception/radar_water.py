"""A water mask from a calibrated radar image."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from aftermap.core.errors import InputError
from aftermap.core.text import counted
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import IN_PROCESS, Runner, Tile
from aftermap.layers.raster import Raster, write_geotiff
from aftermap.layers.vocabulary import WATER_MASK_LEGEND
from aftermap.perception.patches import drop_small_patches, grow
from aftermap.perception.radar_scene import Scene, check_calibrated, filtered_power, prepare_scene
from aftermap.perception.speckle import power_of

_DRY, _FLOOD, _PERMANENT, _NOT_OBSERVED = 0, 1, 2, 255
_COLOURS = {
    _DRY: (244, 241, 234, 255),
    _FLOOD: (0, 150, 230, 255),
    _PERMANENT: (20, 50, 120, 255),
    _NOT_OBSERVED: (160, 160, 160, 0),
}
_LARGEST_WINDOW, _LARGEST_PATCH = 51, 500
# A finer before image is read in pieces of this size, however much of it lies under one tile.
_BEFORE_PIXELS = 2048


def map_water(
    image: Raster,
    out: Path,
    *,
    before: Raster | None = None,
    threshold_db: float | None = None,
    speckle_window: int = 7,
    min_patch_pixels: int = 8,
    runner: Runner = IN_PROCESS,
) -> Raster:
    """Write the water mask of `image` to `out`. Water that `before` also shows is permanent water.

    `threshold_db` replaces the automatic thresholds, and applies to one band: the co-polarised one, if there is one.
    A `speckle_window` or `min_patch_pixels` of 1 turns that step off.
    """
    _check_options(threshold_db, speckle_window, min_patch_pixels)
    for given in [image, before] if before else [image]:
        check_calibrated(given)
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

    tally: Counter[str] = Counter()

    def masks() -> Iterator[tuple[Tile, NDArray[np.uint8]]]:
        tiles = runner.tiles(image.grid.shape)
        outcomes = runner.map(partial(_map_tile, scene, earlier), tiles, f"Mapping water in {image.title}")
        for tile, (mask, counts) in zip(tiles, outcomes, strict=True):
            tally.update(counts)
            yield tile, mask

    tags = {"AFTERMAP_ROLE": "flood"}
    write_geotiff(out, image.grid, masks(), dtype="uint8", nodata=_NOT_OBSERVED, tags=tags, colours=_COLOURS)
    scenes = [scene, earlier] if earlier else [scene]
    return Raster(
        name=out.stem,
        role="flood",
        date=image.date,
        credit=image.credit,
        path=str(out.resolve()),
        grid=image.grid,
        legend=WATER_MASK_LEGEND,
        assumptions=tuple(note for used in scenes for note in used.assumptions),
        warnings=(
            *(doubt for used in scenes for doubt in used.warnings),
            *_warnings(scene, earlier, tally, automatic=threshold_db is None),
        ),
    )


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


def _map_tile(scene: Scene, earlier: Scene | None, tile: Tile) -> tuple[NDArray[np.uint8], Counter[str]]:
    mask, counts = _classify(scene, tile)
    water = mask == _FLOOD
    if earlier and water.any():
        rows, cols = np.nonzero(water)
        then = _classes_under(earlier, scene.image.grid, rows + tile.row, cols + tile.col)
        mask[water] = np.where(then == _FLOOD, _PERMANENT, _FLOOD)
        counts["unseen before"] = int((then == _NOT_OBSERVED).sum())
    return mask, counts


def _classify(scene: Scene, tile: Tile) -> tuple[NDArray[np.uint8], Counter[str]]:
    """Dry, water or not observed for each pixel of the tile, and the counts that warnings rest on."""
    # The filter mixes land into water as far as its window reaches, so that is how far water may grow back.
    steps = scene.speckle_window
    margin = steps + 2 * scene.min_patch_pixels
    padded, inner = tile.padded(margin), np.s_[margin:-margin, margin:-margin]
    observed, seeds, allowed, bright = np.zeros((4, *padded.shape), dtype=bool)
    for channel in scene.channels:
        power = filtered_power(scene.image, channel.band, padded, scene.speckle_window)
        observed |= ~np.isnan(power)
        seeds |= power < power_of(channel.threshold.water_db)
        allowed |= power < power_of(channel.threshold.edge_db)
        bright |= power >= power_of(channel.threshold.edge_db)
    water = grow(drop_small_patches(seeds, scene.min_patch_pixels), allowed, steps)
    water = (observed & ~drop_small_patches(~water, scene.min_patch_pixels))[inner]
    mask = np.where(observed[inner], water.astype(np.uint8), np.uint8(_NOT_OBSERVED))
    return mask, Counter({"water": int(water.sum()), "bright in one band": int((water & bright[inner]).sum())})


def _classes_under(scene: Scene, grid: Grid, rows: NDArray[np.intp], cols: NDArray[np.intp]) -> NDArray[np.uint8]:
    """The class in `scene` under some cells of `grid`. Classes are resampled, because speckle cannot be."""
    own = scene.image.grid
    cells = np.array([cols, rows]) if own == grid else np.floor(own.to_cells(*grid.to_frame(cols + 0.5, rows + 0.5)))
    inside = np.flatnonzero(((cells >= 0) & (cells < np.array(own.shape[::-1])[:, None])).all(axis=0))
    cols, rows = cells[:, inside].astype(np.intp)
    piece_of = rows // _BEFORE_PIXELS * own.shape[1] + cols // _BEFORE_PIXELS
    classes = np.full(cells.shape[1], _NOT_OBSERVED, dtype=np.uint8)
    for piece in np.unique(piece_of):
        here = piece_of == piece
        top, left = int(rows[here].min()), int(cols[here].min())
        mask, _ = _classify(scene, Tile(top, left, int(rows[here].max()) - top + 1, int(cols[here].max()) - left + 1))
        classes[inside[here]] = mask[rows[here] - top, cols[here] - left]
    return classes


def _warnings(scene: Scene, earlier: Scene | None, tally: Counter[str], *, automatic: bool) -> Iterator[str]:
    title = scene.image.title
    if automatic and not any(channel.threshold.blocks for channel in scene.channels):
        levels = ", ".join(f"{channel.name} {channel.threshold.water_db:g} dB" for channel in scene.channels)
        yield f"{title}: no part shows both water and land clearly, so the fallback threshold was used ({levels})."
    if len(scene.channels) > 1 and tally["bright in one band"] > tally["water"] / 2:
        yield (
            f"{title}: most of the water is dark in only one polarisation. Wind on water does that, but so does "
            "bare, dry ground. Check the mask against the image."
        )
    yield "Radar misses water in towns and under vegetation, and can take sand, tarmac and hill shadow for water."
    if not earlier:
        yield "There is no before image, so the water mask counts rivers, lakes and the sea as flood."
        return
    if not _kinds(scene) <= _kinds(earlier):
        yield f"{earlier.image.title}: lacks a polarisation of {title}, so some permanent water may count as flood."
    if tally["unseen before"]:
        yield (
            f"{earlier.image.title}: has no data under {counted(tally['unseen before'], 'water pixel')} "
            f"({tally['unseen before'] / tally['water']:.0%} of the water), which count as flood."
        )
