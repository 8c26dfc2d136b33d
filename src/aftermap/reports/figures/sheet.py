"""A page of the maps, measured in pixels from its top left corner, that also takes images."""

import colorsys
import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import BboxImage
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox
from PIL import Image, ImageOps

from aftermap.reports.figures.images import Colour
from aftermap.reports.maps.page import INK, SOFT, Box, Page
from aftermap.reports.maps.picture import Picture

# At this resolution a point is a pixel, so type and lines are sized in pixels too.
_DPI = 72
MARGIN, TEXT, LEADING, RULE = 20, 14, 1.4, "#d5dae0"
_TITLE = 22
# No green, which would read as "unharmed" on whatever came in its place.
_SERIES = ("#3b75af", "#f0a030", "#c53a32", "#6a3d9a", "#84584e", "#f29ad6", "#58d0dc", "#7f7f7f", "#f3ecb0", "#12284c")


class Sheet:
    def __init__(self, width: int) -> None:
        self.width = width
        self.page = Page(width / _DPI, _DPI)
        self.pixels = Affine2D().scale(1 / _DPI) + self.page.inches

    def finish(self, height: float) -> Picture:
        return Picture.of(self.page.finish(math.ceil(height) / _DPI), self.page.warnings)

    def add(self, artist: Any, clip: Box | None = None) -> None:
        artist.set_transform(self.pixels)
        self.page.add(artist, clip and _inches(clip))

    def axes(self, box: Box, height: float) -> Axes:
        """`height` is what the sheet will be finished at."""
        place = (box.left / self.width, 1 - box.bottom / height, box.width / self.width, box.height / height)
        return self.page.figure.add_axes(place)

    def rectangle(self, box: Box, **style: Any) -> None:
        self.page.rectangle(_inches(box), **style)

    def write(self, x: float, y: float, text: str, size: float = TEXT, **style: Any) -> None:
        self.page.write(x / _DPI, y / _DPI, text, size, **style)

    def measure(self, text: str, size: float = TEXT) -> float:
        return self.page.measure(text, size) * _DPI

    def wrap(self, text: str, width: float, size: float = TEXT, *, most: int, bold: bool = False) -> list[str]:
        return self.page.wrap(text, size, width / _DPI, bold=bold, most=most)

    def paragraph(
        self, x: float, top: float, width: float, text: str, size: float = TEXT, *, most: int = 3, **style: Any
    ) -> float:
        """Returns where it ends."""
        for line in self.wrap(text, width, size, most=most, bold=style.get("bold", False)):
            self.write(x, top + size * LEADING / 2, line, size, **style)
            top += size * LEADING
        return top

    def title(self, text: str | None) -> int:
        """Returns where the content starts."""
        if not text or not text.strip():
            return MARGIN
        return round(self.paragraph(MARGIN, 15, self.width - 2 * MARGIN, text, _TITLE, bold=True) + 14)

    def note(self, top: float, text: str) -> float:
        return self.paragraph(MARGIN, top, self.width - 2 * MARGIN, text, 12, colour=SOFT)

    def image(self, image: Image.Image, left: float, top: float) -> Box:
        """Pixel for pixel."""
        box = Box(round(left), round(top), *image.size)
        corners = Bbox([[box.left, box.top], [box.right, box.bottom]])
        artist = BboxImage(TransformedBbox(corners, self.pixels), interpolation="nearest", origin="upper")
        artist.set_data(np.asarray(image))
        self.page.add(artist)
        return box

    def fitted(self, image: Image.Image, room: Box) -> Box:
        """As large as fits, undistorted, at the top and middle of `room`."""
        scale = min(room.width / image.width, room.height / image.height)
        size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
        shown = ImageOps.fit(image, size, Image.Resampling.LANCZOS)
        return self.image(shown, room.left + (room.width - shown.width) / 2, room.top)

    def key(self, left: float, top: float, width: float, label: str, colour: str) -> float:
        """One entry of a legend. Returns where it ends."""
        self.rectangle(Box(left, top + 2, 22, 16), fill=colour, edge=INK)
        return max(self.paragraph(left + 30, top, width - 30, label, most=4), top + 20) + 6


def hex_of(colour: Colour) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


def series_colour(position: int) -> Colour:
    """Beyond the chosen ten, hues follow the golden angle."""
    if position < len(_SERIES):
        red, green, blue = bytes.fromhex(_SERIES[position][1:])
    else:
        shade = colorsys.hsv_to_rgb(position * 0.618034 % 1, (0.3, 0.9)[position % 2], (0.95, 0.5)[position % 2])
        red, green, blue = (round(255 * each) for each in shade)
    return red, green, blue


def number(value: float) -> str:
    if not math.isfinite(value):
        return "no value"
    return f"{value:,.2f}".rstrip("0").rstrip(".") if 1 <= abs(value) < 1e15 else f"{value:.4g}"


def _inches(box: Box) -> Box:
    return Box(box.left / _DPI, box.top / _DPI, box.width / _DPI, box.height / _DPI)
