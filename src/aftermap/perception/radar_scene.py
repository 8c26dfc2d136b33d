"""One radar image made ready for mapping: which bands to use, and at which thresholds."""

from dataclasses import dataclass

from aftermap.core.errors import InputError
from aftermap.core.text import counted
from aftermap.grid.tiles import Runner
from aftermap.layers.raster import Raster
from aftermap.perception import thresholds
from aftermap.perception.radar_scale import Scale, scale_of
from aftermap.perception.radar_survey import SAMPLE_PIXELS, Survey, sample_windows, survey
from aftermap.perception.thresholds import CONTRAST_DB, Threshold

_CO_POLARISED, _CROSS_POLARISED = ("VV", "HH"), ("VH", "HV")
# A sample settles a threshold only if it holds this many blocks with a shore.
_FEWEST_SAMPLED_SHORES = 100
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


def check_radar(image: Raster) -> None:
    if image.role != "sar":
        raise InputError(
            f"{image.title}: is not known to be a radar image. If it is one, give it with --layer sar=PATH."
        )


def prepare_scene(
    image: Raster, *, threshold_db: float | None, speckle_window: int, min_patch_pixels: int, runner: Runner
) -> Scene:
    """Settle the image's bands and thresholds. A stated threshold is for the first band in use."""
    tiny = min(image.grid.shape) < _SMALLEST_FILTERED
    if tiny:
        speckle_window = min_patch_pixels = 1
    scale = scale_of(image)
    if threshold_db is not None and not scale.calibrated:
        raise InputError(f"{image.title}: is uncalibrated, so a threshold in dB means nothing. Leave threshold_db out.")
    bands, sample = _candidate_bands(image), sample_windows(image.grid.shape)
    surveys = survey(image, scale, bands, speckle_window, runner, sample)
    if sample and not (len(surveys) == len(bands) and _settled(image, scale, surveys, threshold_db)):
        sample, surveys = [], survey(image, scale, bands, speckle_window, runner)
    if not surveys:
        raise InputError(f"{image.title}: holds no valid radar pixel, so nothing was observed.")
    names, notes = _polarisations(image, surveys)
    guessed = bool(notes)
    notes.insert(0, f"backscatter was read as {scale.reading}.")
    notes.append(_cleaning_note(speckle_window, min_patch_pixels, tiny=tiny))

    channels = _channels(names, scale, surveys, threshold_db)
    if threshold_db is not None:
        notes.append(f"water is {channels[0].name} below the stated {threshold_db:g} dB.")
    else:
        notes.append(f"water is {', or '.join(_threshold_note(channel, scale) for channel in channels)}.")
        if sample:
            notes.append(f"thresholds come from {len(sample)} windows of {SAMPLE_PIXELS} pixels a side, spread evenly.")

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


def _polarisations(image: Raster, surveys: dict[int, Survey]) -> tuple[dict[int, str], list[str]]:
    """The name of each band to use, co-polarised first, and what was assumed to get it."""
    names = {band: image.bands[band].name.upper() for band in surveys}
    if set(names.values()) <= {*_CO_POLARISED, *_CROSS_POLARISED}:
        return names, []
    level = {band: thresholds.quantile_db(each.counts, 0.5) for band, each in surveys.items()}
    dark, bright = min(level, key=level.__getitem__), max(level, key=level.__getitem__)
    if level[bright] - level[dark] >= CONTRAST_DB:
        co, cross = image.bands[bright].index, image.bands[dark].index
        note = f"no polarisation is named; band {co} was taken as VV and the darker band {cross} as VH."
        return {bright: "VV", dark: "VH"}, [note]
    first = min(surveys)
    return {first: "VV"}, [f"no polarisation is named; band {image.bands[first].index} alone was used, as VV."]


def _channels(
    names: dict[int, str], scale: Scale, surveys: dict[int, Survey], threshold_db: float | None
) -> list[Channel]:
    if threshold_db is not None:
        return [Channel(*next(iter(names.items())), Threshold(threshold_db, threshold_db))]
    if not scale.calibrated:
        return [
            Channel(band, name, thresholds.relative_threshold(surveys[band].splits, surveys[band].counts))
            for band, name in names.items()
        ]
    return [
        Channel(band, name, thresholds.choose_threshold(surveys[band].splits, _cap_db(name)))
        for band, name in names.items()
    ]


def _settled(image: Raster, scale: Scale, sampled: dict[int, Survey], threshold_db: float | None) -> bool:
    """A sample may miss a small flood, so without enough shores the whole image has to be surveyed."""
    channels = _channels(_polarisations(image, sampled)[0], scale, sampled, threshold_db)
    return threshold_db is not None or all(each.threshold.blocks >= _FEWEST_SAMPLED_SHORES for each in channels)


def _cap_db(name: str) -> float:
    return thresholds.CROSS_POLARISED_CAP_DB if name in _CROSS_POLARISED else thresholds.CO_POLARISED_CAP_DB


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
