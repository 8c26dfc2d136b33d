"""Opening the scenes' images as inference will, and describing them for the card."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aftermap.core.errors import InputError
from aftermap.core.text import counted, listing
from aftermap.grid.gdal import gdal_cause, open_raster
from aftermap.grid.grid import Grid
from aftermap.layers.loading import read_source
from aftermap.layers.raster import Raster
from aftermap.layers.reading.formats import UnusableRasterError
from aftermap.layers.source import Source
from aftermap.layers.vocabulary import DECIBELS, LINEAR_POWER
from aftermap.perception.segmentation.card import Imagery
from aftermap.training.segmenter.folder import Scene

SENSORS = ("sar", "optical")
_MOST_SHIFT_CELLS = 0.5


@dataclass(frozen=True)
class Opened:
    scene: Scene
    # Earliest first.
    images: list[Raster]


def open_scenes(
    scenes: Sequence[Scene], sensors: Sequence[str], on_scene: Callable[[int], None]
) -> tuple[list[Opened], list[str]]:
    """Also gives warnings. `sensors` has one for each date, one for both, or none to have them recognised."""
    dates = len(scenes[0].files) - 1
    if set(sensors) - set(SENSORS) or len(sensors) > dates:
        raise InputError(f"--sensor {','.join(sensors)}: write sar or optical, or for unlike pairs as in optical,sar.")
    roles: list[str | None] = [*sensors] * (dates // len(sensors)) if sensors else [None] * dates
    opened, unusable = [], []
    for done, scene in enumerate(scenes, start=1):
        try:
            images = [_open(file, role) for file, role in zip(scene.files[:-1], roles, strict=True)]
        except UnusableRasterError as problem:
            unusable.append(str(problem))
            continue
        roles = [image.role for image in images]
        for file in scene.files:
            _check_same_cells(file, scene.image, images[-1].grid)
        opened.append(Opened(scene, images))
        on_scene(done)
    if not opened:
        raise InputError(unusable[0])
    warnings = [f"Left out {counted(len(unusable), 'scene')}, as in {unusable[0]}"] if unusable else []
    for image in opened[0].images:
        with open_raster(image.path) as dataset:
            if dataset.count > len(image.bands):
                kept = listing(band.name or band.index for band in image.bands)
                warnings.append(f"{image.title}: of its {dataset.count} bands, only {kept} are read as imagery.")
    return opened, warnings


def _open(file: Path, role: str | None) -> Raster:
    image = read_source(Source(path=str(file.absolute()), role=role)).layers[0]
    if not isinstance(image, Raster) or image.role not in SENSORS:
        raise InputError(f"{file}: is not recognised as imagery. State --sensor sar or --sensor optical.")
    return image


def _check_same_cells(file: Path, image: Path, grid: Grid) -> None:
    from rasterio.errors import RasterioError

    try:
        with open_raster(file) as dataset:
            shape, placed, transform = dataset.shape, bool(dataset.crs), dataset.transform
    except RasterioError as error:
        raise InputError(f"{file}: cannot be read; it may be cut short or damaged ({gdal_cause(error)})") from error
    remedy = "Put a scene's files on one grid, as with gdalwarp."
    if shape != grid.shape:
        sizes = [f"{width} x {height}" for height, width in (shape, grid.shape)]
        raise InputError(f"{file}: has {sizes[0]} cells, and {image.name} has {sizes[1]}. {remedy}")
    if placed and grid.crs:
        corners = np.array([[0, shape[1], 0], [0, 0, shape[0]], [1, 1, 1]])
        theirs = np.linalg.solve(np.reshape(grid.affine, (3, 3)), np.reshape(transform, (3, 3)) @ corners)
        if np.abs(theirs - corners).max() > _MOST_SHIFT_CELLS:
            raise InputError(f"{file}: does not lie on the cells of {image.name}. {remedy}")


def imagery_of(image: Raster, bands: Sequence[str]) -> Imagery:
    """What a model trained on `image` takes, as yet unscaled."""
    names = [band.name for band in image.bands]
    if not all(names) or len({name.casefold() for name in names}) < len(names):
        names = [str(at + 1) for at in range(len(names))]
    # Power spans orders of magnitude, and water lies in the lowest hundredth of its range.
    unit = DECIBELS if image.unit == LINEAR_POWER else image.unit
    return Imagery.model_validate({"sensor": image.role, "bands": bands or names, "unit": unit})
