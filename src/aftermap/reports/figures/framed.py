"""An image as a map: title, legend, markers, a route, a scale bar and a north arrow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Polygon
from PIL import Image

from aftermap.core.text import counted
from aftermap.reports.figures.images import Colour
from aftermap.reports.figures.sheet import MARGIN, Sheet, hex_of
from aftermap.reports.maps.furniture import round_down
from aftermap.reports.maps.page import INK, Box
from aftermap.reports.maps.picture import Picture

_LEGEND, _MOST_KEYS = 220, 40
# An image whose longer side is outside these is scaled, so that it and the lettering can be read together.
_SMALLEST, _LARGEST = 400, 2400


@dataclass(frozen=True)
class Marker:
    row: float
    column: float
    colour: Colour
    label: str = ""
    radius: float = 7


@dataclass(frozen=True)
class Route:
    # Rows and columns.
    points: Sequence[Sequence[float]]
    colour: Colour
    width: float


def framed(
    image: Image.Image,
    *,
    title: str | None,
    legend: Sequence[tuple[str, Colour]] = (),
    markers: Sequence[Marker] = (),
    route: Route | None = None,
    pixel_size_m: float | None = None,
    north_arrow: bool = True,
) -> Picture:
    longest = max(image.size)
    scale = math.ceil(_SMALLEST / longest) if longest < _SMALLEST else min(1, _LARGEST / longest)
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    shown = image.resize(size, Image.Resampling.NEAREST if scale >= 1 else Image.Resampling.LANCZOS)
    across = max(shown.width, _SMALLEST)
    sheet = Sheet(MARGIN + across + (_LEGEND if legend else MARGIN))
    box = sheet.image(shown, MARGIN, sheet.title(title))
    if route and len(route.points):
        y, x = ((np.array(route.points, dtype=float) + 0.5) * scale + (box.top, box.left)).T
        for colour, width in (("black", route.width + 3), (hex_of(route.colour), route.width)):
            sheet.add(Line2D(x, y, color=colour, lw=width, solid_capstyle="round", solid_joinstyle="round"), box)
    inside = [each for each in markers if 0 <= each.row <= image.height and 0 <= each.column <= image.width]
    if north_arrow:
        _north(sheet, box)
    _markers(sheet, box, scale, inside)
    bottom = box.bottom
    if pixel_size_m and 0 < pixel_size_m < math.inf:
        bottom = _scale_bar(sheet, bottom + 16, pixel_size_m / scale)
    if outside := len(markers) - len(inside):
        bottom = sheet.note(bottom + 6, f"Not shown: {counted(outside, 'marker')} outside the image.")
    left, y = MARGIN + across + 16, box.top
    for label, tint in legend[:_MOST_KEYS]:
        y = sheet.key(left, y, _LEGEND - 24, label, hex_of(tint))
    if len(legend) > _MOST_KEYS:
        y = sheet.paragraph(left, y, _LEGEND - 24, f"and {len(legend) - _MOST_KEYS:,} more")
    return sheet.finish(max(bottom, y) + MARGIN)


def _markers(sheet: Sheet, box: Box, scale: float, markers: Sequence[Marker]) -> None:
    places = [(box.left + (each.column + 0.5) * scale, box.top + (each.row + 0.5) * scale) for each in markers]
    taken = []
    for (x, y), marker in zip(places, markers, strict=True):
        radius = marker.radius
        sheet.add(Circle((x, y), radius + 2, fc="white", ec="none"))
        sheet.add(Circle((x, y), radius, fc=hex_of(marker.colour), ec="black", lw=1))
        taken.append(Box(x - radius, y - radius, 2 * radius, 2 * radius))
    for (x, y), marker in zip(places, markers, strict=True):
        for line in sheet.wrap(marker.label, 260, 13, most=1):
            width, gap = sheet.measure(line, 13) + 10, marker.radius + 4
            plates = [
                Box(left, y - 10 + down, width, 20)
                for down in (0, -21, 21, -42, 42)
                for left in (x + gap, x - gap - width)
            ]
            plate = min(plates, key=lambda each: (not box.holds(each), sum(map(each.meets, taken))))
            taken.append(plate)
            sheet.rectangle(plate, fill="#ffffffe6", edge=hex_of(marker.colour), width=1)
            sheet.write(plate.left + 5, plate.top + 10, line, 13)


def _north(sheet: Sheet, box: Box) -> None:
    plate = Box(max(box.right - 44, box.left), box.top + 8, 36, 62)
    sheet.rectangle(plate, fill="#ffffffd9")
    x, y = plate.left + 18, plate.top + 24
    for side, colour in ((-1, INK), (1, "white")):
        sheet.add(Polygon([(x, y), (x + side * 10, y + 32), (x, y + 24)], fc=colour, ec=INK, lw=1))
    sheet.write(x, plate.top + 12, "N", 15, bold=True, align="center")


def _scale_bar(sheet: Sheet, top: float, metres_per_pixel: float) -> float:
    length = round_down(240 * metres_per_pixel)
    width = length / metres_per_pixel
    for half, colour in enumerate((INK, "white")):
        sheet.rectangle(Box(MARGIN + half * width / 2, top, width / 2, 8), fill=colour, edge=INK, width=1)
    sheet.write(MARGIN + width + 8, top + 4, f"{length / 1000:,g} km" if length >= 1000 else f"{length:g} m")
    return top + 12
