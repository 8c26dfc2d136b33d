"""What the figure tools share: the name of their file, their images, and the colours of classes."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from PIL import Image

from aftermap.benchmarks.dora.tools.declaring import DoraTool, Result, dora_tool
from aftermap.benchmarks.dora.tools.naming import figure_name
from aftermap.benchmarks.dora.tools.raster_files import read_header, read_image
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.core.errors import InputError
from aftermap.reports.figures.images import Colour, read_picture, stretched_classes
from aftermap.reports.maps.picture import Picture

Drawn = tuple[Picture, Result]
RED = (255, 0, 0)
# Callers repeat these in the legends that they give to `vis.add_map_elements`.
_PUBLISHED = {
    **{1: (255, 215, 0), 2: (255, 140, 0), 3: (220, 20, 60), 4: (128, 0, 128), 5: (30, 144, 255), 6: (0, 191, 255)},
    255: RED,
}
_SOUND = (26, 150, 65)
_MEANS_SOUND = re.compile(r"(?<![a-z])(intact|undamaged|(no|not|non)[-_ ]?(damaged?|flooded))", re.IGNORECASE)
_MOST_CLASSES = 4096


def figure_tool(name: str, returns: str, prefix: str | None = None) -> Callable[[Callable[..., Drawn]], DoraTool]:
    """The function gives a picture and the rest of the result. The picture is saved as FIG(prefix)."""

    def declare(function: Callable[..., Drawn]) -> DoraTool:
        @functools.wraps(function)
        def draw(space: Space, **given: Any) -> Result:
            bound = inspect.signature(function).bind(space, **given)
            bound.apply_defaults()
            _, *arguments = bound.arguments.items()
            picture, result = function(space, **given)
            return {"output_path": save(space, picture, prefix or name.removeprefix("vis."), dict(arguments)), **result}

        return dora_tool(name, "vis", f"output_path {returns}", raises=True)(draw)

    return declare


def save(space: Space, picture: Picture, prefix: str, arguments: Mapping[str, Any]) -> str:
    picture.save(path := space.write(figure_name(prefix, arguments)))
    return str(path)


def picture_at(space: Space, given: str) -> Image.Image:
    return read_picture(read_header(space, given).path)


def classes_at(space: Space, given: str, image: Image.Image) -> tuple[np.ndarray, list[int]]:
    """The mask's first channel at the size of the image, and the values in it other than 0."""
    classes = stretched_classes(np.atleast_3d(read_image(space, given))[..., 0], image.size)
    present = [int(value) for value in np.unique(classes[classes != 0])]
    if len(present) > _MOST_CLASSES:
        raise InputError(f"{given}: holds {len(present):,} different values, so it is not a mask of classes.")
    return classes, present


def class_colours(present: list[int], labels: Mapping[int, str]) -> dict[int, Colour]:
    """As published, but classes beyond 6 differ, and the first whose label says that it is unharmed is green."""
    from aftermap.reports.figures.sheet import series_colour

    # Class 7 takes a series' fifth colour: the first four are too like the published ones.
    colours = {value: _PUBLISHED.get(value) or series_colour((value - 3) % _MOST_CLASSES) for value in present}
    sound = [value for value, label in labels.items() if _MEANS_SOUND.search(label)]
    return colours | dict.fromkeys(sound[:1], _SOUND)
