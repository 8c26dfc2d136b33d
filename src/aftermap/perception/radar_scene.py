"""One radar image made ready for mapping: which bands to use, and at which thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from aftermap.core.arrays import Ints
from aftermap.core.errors import InputError
from aftermap.core.text import counted
from aftermap.grid.tiles import Runner, Tile
from aftermap.layers.raster import Raster
from aftermap.perception import thresholds
from aftermap.perception.radar_scale import Scale, filtered_power, scale_of
from aftermap.perception.thresholds import BLOCK_PIXELS, CONTRAST_DB, Split, Threshold

_CO_POLARISED, _CROSS_POLARISED = ("VV", "HH"), ("VH", "HV")
# Fixed, and a whole number of blocks, so that thresholds do not depend on the runner's tiles.
SURVEY_PIXELS = 10 * BLOCK_PIXELS
# In an image narrower than this, filtering and cleaning would remove the picture along with the speckle.
_SMALLEST_FILTERED = 8
# A threshold with this share of the image within a decibel of it cuts through one surface, not between two.
_DOUBTFUL_SHARE = 0.25
_UNCALIBRATED = (
    "its values are uncalibrated, so thresholds are relative: its darkest kind of surface is taken for water, even if "
    "that is dry, and water that fills the image is missed. Check the mask, and use dB or linear power if you can."
)


@dataclass(frozen=True)
class Channel:
    """A polarisation in use. `band` is its position in the raster's bands."""

    band: int
    name: str
    threshold: Threshold

    @property
    def cross_polarised(self) -> bool:
        return self.name in _CROSS_POLARISED

    @property
    def cap_db(self) -> float:
        return _cap_db(self.name)


@dataclass(frozen=True, kw_only=True)
class Scene:
    """All that is needed to classify any tile of `image`."""

    image: Raster
    scale: Scale
    channels: tuple[Channel, ...]
    speckle_window: int
    min_patch_pixels: int
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Survey:
    counts: Ints
    splits: tuple[Split, ...]


def check_radar(image: Raster) -> None:
    if image.role != "sar":
        raise InputError(
            f"{image.title}: is not known to be a radar image. If it is one, give it with --layer sar=PATH."
        )


def prepare_scene(
    image: Raster, *, threshold_db: float | None, speckle_window: int, min_patch_pixels: int, runner: Runner
) -> Scene:
    """Read the image once to settle its bands and thresholds. A stated threshold is for the first band in use."""
    tiny = min(image.grid.shape) < _SMALLEST_FILTERED
    if tiny:
        speckle_window = min_patch_pixels = 1
    scale = scale_of(image)
    if threshold_db is not None and not scale.calibrated:
        raise InputError(f"{image.title}: is uncalibrated, so a threshold in dB means nothing. Leave threshold_db out.")
    surveys = {band: _survey(image, scale, band, speckle_window, runner) for band in _candidate_bands(image)}
    surveys = {band: survey for band, survey in surveys.items() if survey.counts.any()}
    if not surveys:
        raise InputError(f"{image.title}: holds no valid radar pixel, so nothing was observed.")
    names, notes = _polarisations(image, surveys)
    guessed = bool(notes)
    notes.insert(0, f"backscatter was read as {scale.reading}.")
    notes.append(_cleaning_note(speckle_window, min_patch_pixels, tiny=tiny))

    if threshold_db is not None:
        band, name = next(iter(names.items()))
        channels = [Channel(band, name, Threshold(threshold_db, threshold_db))]
        notes.append(f"water is {name} below the stated {threshold_db:g} dB.")
    elif not scale.calibrated:
        channels = [
            Channel(band, name, thresholds.relative_threshold(surveys[band].splits, surveys[band].counts))
            for band, name in names.items()
        ]
        notes.append(f"water is {', or '.join(_threshold_note(channel, scale) for channel in channels)}.")
    else:
        channels = [_automatic_channel(band, name, surveys[band].splits) for band, name in names.items()]
        notes.append(f"water is {', or '.join(_threshold_note(channel, scale) for channel in channels)}.")

    doubts = [] if scale.calibrated else [_UNCALIBRATED]
    for channel in [] if tiny or not scale.calibrated else channels:
        level = channel.threshold.water_db
        share = thresholds.share_between(surveys[channel.band].counts, level - 1, level + 1)
        if share < _DOUBTFUL_SHARE:
            continue
        if guessed and len(channels) == 1 and threshold_db is None:
            raise InputError(
                f"{image.title}: its band has no name, and its values could be dry land in VH or water in VV. "
                "Name the band in the file, or state a threshold with --set threshold_db=DB."
            )
        doubts.append(
            f"{share:.0%} of the image lies within 1 dB of the {channel.name} threshold, so water and land are not "
            "well told apart. Check the mask against the image."
        )
    return Scene(
        image=image,
        scale=scale,
        channels=tuple(channels),
        speckle_window=speckle_window,
        min_patch_pixels=min_patch_pixels,
        assumptions=tuple(f"{image.title}: {note}" for note in notes),
        warnings=tuple(f"{image.title}: {doubt}" for doubt in doubts),
    )


def _candidate_bands(image: Raster) -> list[int]:
    """One band of each kind, co-polarised first; without names, the first two."""
    names = [band.name.upper() for band in image.bands]
    found = ([names.index(name) for name in kind if name in names] for kind in (_CO_POLARISED, _CROSS_POLARISED))
    return [bands[0] for bands in found if bands] or list(range(len(names)))[:2]


def _polarisations(image: Raster, surveys: dict[int, _Survey]) -> tuple[dict[int, str], list[str]]:
    """The name of each band to use, co-polarised first, and what was assumed to get it."""
    names = {band: image.bands[band].name.upper() for band in surveys}
    if set(names.values()) <= {*_CO_POLARISED, *_CROSS_POLARISED}:
        return names, []
    level = {band: thresholds.quantile_db(survey.counts, 0.5) for band, survey in surveys.items()}
    dark, bright = min(level, key=level.__getitem__), max(level, key=level.__getitem__)
    if level[bright] - level[dark] >= CONTRAST_DB:
        co, cross = image.bands[bright].index, image.bands[dark].index
        note = f"no polarisation is named; band {co} was taken as VV and the darker band {cross} as VH."
        return {bright: "VV", dark: "VH"}, [note]
    first = min(surveys)
    return {first: "VV"}, [f"no polarisation is named; band {image.bands[first].index} alone was used, as VV."]


def _automatic_channel(band: int, name: str, splits: Sequence[Split]) -> Channel:
    return Channel(band, name, thresholds.choose_threshold(splits, _cap_db(name)))


def _cap_db(name: str) -> float:
    return thresholds.CROSS_POLARISED_CAP_DB if name in _CROSS_POLARISED else thresholds.CO_POLARISED_CAP_DB


def _survey(image: Raster, scale: Scale, band: int, window: int, runner: Runner) -> _Survey:
    tiles = replace(runner, tile_size=SURVEY_PIXELS).tiles(image.grid.shape)
    survey = partial(_survey_tile, image, scale, band, window)
    parts = list(runner.map(survey, tiles, f"Finding a threshold in {image.title}"))
    return _Survey(np.sum([part.counts for part in parts], axis=0), tuple(s for part in parts for s in part.splits))


def _survey_tile(image: Raster, scale: Scale, band: int, window: int, tile: Tile) -> _Survey:
    power = filtered_power(image, scale, band, tile, window)
    blocks = [
        thresholds.histogram(power[row : row + BLOCK_PIXELS, col : col + BLOCK_PIXELS])
        for row in range(0, tile.height, BLOCK_PIXELS)
        for col in range(0, tile.width, BLOCK_PIXELS)
    ]
    return _Survey(np.sum(blocks, axis=0), tuple(filter(None, map(thresholds.bimodal_split, blocks))))


def _cleaning_note(window: int, min_patch_pixels: int, *, tiny: bool) -> str:
    if tiny:
        return "the image is too small to filter, so each pixel was judged alone."
    speckle = f"speckle was reduced by a {window} x {window} Lee filter" if window > 1 else "speckle was not filtered"
    patches = f"; patches and holes under {min_patch_pixels} pixels were removed" if min_patch_pixels > 1 else ""
    return f"{speckle}{patches}."


def _threshold_note(channel: Channel, scale: Scale) -> str:
    found = channel.threshold
    origin = f"from {counted(found.blocks, 'block')} with a shore" if found.blocks else "the fallback"
    edge = f"; {scale.spell(found.edge_db)} beside other water" if found.edge_db > found.water_db else ""
    return f"{channel.name} below {scale.spell(found.water_db)} ({origin}{edge})"
