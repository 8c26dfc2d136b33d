"""Laying footprints on images, and refusing images that these methods cannot judge."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from aftermap.core.arrays import Floats, Geometries
from aftermap.core.errors import InputError
from aftermap.grid.tiles import Tile
from aftermap.layers.raster import Raster
from aftermap.layers.reading.draft import Draft
from aftermap.layers.reading.formats import RASTER_SUFFIXES, NotALayerError
from aftermap.layers.reading.notes import Notes
from aftermap.layers.reading.vectors import read_draft
from aftermap.layers.reading.xbd import is_xbd, read_outlines
from aftermap.layers.source import Source
from aftermap.perception.grading.crops import View

_COLOURS = ("red", "green", "blue")
_SAMPLE_PX, _SAMPLES = 256, 4
# A roof of fewer pixels than this is a blur.
_LEAST_USUAL_AREA_PX = 16


@dataclass(frozen=True, eq=False)
class Footprints:
    draft: Draft
    # From an xBD label file: outlines as shares of the image's width and height.
    in_image: Geometries | None = None


def colour_view(image: Raster) -> View:
    """The image, with no footprints yet."""
    names = [band.name for band in image.bands]
    colours = tuple(map(names.index, _COLOURS)) if set(_COLOURS) <= set(names) else (0, 1, 2)
    sample = None if image.role == "sar" or len(names) < 3 else _sample(image, colours)
    if sample is None or (np.ptp(sample, axis=1).sum() == 0 and len(np.unique(sample)) > 2):
        kind = "is radar" if image.role == "sar" else "has no colour, so it may be radar"
        raise InputError(
            f"{image.title}: {kind}. Grading and the change ranking are optical methods. Radar shows a building by "
            "its echo, displaced by its height and speckled, so it differs from a photograph whether or not the "
            "building stands. Give colour images, or grades made elsewhere with --layer buildings=PATH."
        )
    eight_bit = not sample.size or (1 < sample.max() <= 255 and (sample == sample.round()).all())
    return View(image, np.empty(0, object), colours, 255.0 if eight_bit else float(np.percentile(sample, 99.5)) or 1)


def read_footprints(path: Path, image: Raster) -> Footprints:
    """On an image that is not georeferenced, coordinates are its columns and rows."""
    notes = Notes(Source(path=str(path.absolute())))
    if not path.exists():
        raise notes.error("no such file.")
    if path.suffix.lower() in RASTER_SUFFIXES:
        raise notes.error("is a raster, and footprints are polygons. `aftermap map buildings` traces them from a mask.")
    if path.suffix.lower() == ".json" and is_xbd(path):
        footprints = Footprints(*read_outlines(notes))
        named = footprints.draft.names[0].partition("_post_")[0].partition("_pre_")[0]
        if named and "_disaster" in image.title and not image.title.startswith(named):
            raise notes.error(f"is for {named}, but is paired with {image.title}. Give the files in the same order.")
        return footprints
    try:
        draft = read_draft(replace(notes.source, pixel_size_m=1 if image.frame.pixels else None), "buildings")
    except NotALayerError as reason:
        raise notes.error(f"{reason}.") from None
    if not (draft.dimensions == 2).any():
        raise notes.error("has no polygons, and grading needs the outline of each building.")
    return Footprints(draft)


def laid_on(view: View, footprints: Footprints) -> View:
    draft, grid, title = footprints.draft, view.image.grid, view.image.title
    if footprints.in_image is not None and (grid.crs is None or draft.frame.pixels):
        shapes = shapely.transform(footprints.in_image, lambda points: points * grid.shape[::-1])
    elif draft.frame.pixels != grid.frame.pixels:
        raise InputError(f"{title}: of the images before and after, only one is georeferenced.")
    elif grid.crs is None:
        shapes = draft.geometries
    else:
        shapes = shapely.transform(draft.geometries, grid.to_cells, interleaved=False)
        shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
    shapes = np.where(shapely.get_dimensions(shapes) == 2, shapes, np.array(None))
    areas = shapely.area(shapes[~shapely.is_missing(shapes)])
    if len(areas) and (usual := np.median(areas)) < _LEAST_USUAL_AREA_PX:
        if grid.crs is None and usual < 1e-3:
            raise InputError(f"{title}: is not georeferenced, but {draft.notes.title} is in degrees, not its pixels.")
        raise InputError(
            f"{title}: is too coarse to show damage: a usual building of {draft.notes.title} covers {usual:.2g} "
            f"pixels, and at least {_LEAST_USUAL_AREA_PX} are needed."
        )
    return replace(view, shapes=shapes)


def _sample(image: Raster, colours: tuple[int, ...]) -> Floats:
    """Observed pixels from windows spread over the image; all of a small one."""
    height, width = image.grid.shape
    tiles = [image.grid.whole]
    if height * width > 4 * (_SAMPLE_PX * _SAMPLES) ** 2:
        rows, cols = (np.linspace(0, max(side - _SAMPLE_PX, 0), _SAMPLES).astype(int) for side in (height, width))
        tiles = [Tile(int(row), int(col), _SAMPLE_PX, _SAMPLE_PX) for row in rows for col in cols]
    values = np.column_stack(
        [np.concatenate([image.read(x, band)[::4, ::4].ravel() for x in tiles]) for band in colours]
    )
    return values[np.isfinite(values).all(axis=1) & values.any(axis=1)]
