"""What surrounds the data: legend, scale bar, north arrow and coordinates."""

import math

import numpy as np
from matplotlib.patches import Polygon

from aftermap.reports.maps.description import Fill, Lines, Markers
from aftermap.reports.maps.page import INK, SOFT, Box, Page
from aftermap.reports.maps.painting import paint_sample
from aftermap.reports.maps.panel import Panel

_ROW, _SAMPLE_WIDTH, _LEGEND_SIZE = 0.175, 0.26, 7.5
_PLATE = "#ffffffd9"


def paint_legend(
    page: Page, box: Box, layers: list[Fill | Lines | Markers], order: tuple[str, ...], columns: int
) -> float:
    """Each group goes whole into the shortest column. Returns where the legend ends."""
    width, ends = box.width / columns, [box.top] * columns
    for group in dict.fromkeys([*order, *(layer.group for layer in layers)]):
        entries = {layer.label: layer for layer in layers if layer.group == group and layer.label}
        if not entries:
            continue
        column = ends.index(min(ends))
        left, y = box.left + column * width, ends[column] + _ROW / 2
        for line in page.wrap(group, _LEGEND_SIZE, width - 0.1, bold=True, most=2):
            page.write(left, y, line, _LEGEND_SIZE, bold=True)
            y += _ROW
        for label, layer in entries.items():
            paint_sample(page, Box(left, y - 0.06, _SAMPLE_WIDTH, 0.12), layer)
            for line in page.wrap(label, _LEGEND_SIZE, width - _SAMPLE_WIDTH - 0.14, most=3):
                page.write(left + _SAMPLE_WIDTH + 0.08, y, line, _LEGEND_SIZE)
                y += _ROW * 0.75
            y += _ROW * 0.25
        ends[column] = y + 0.02
    return max(ends)


def paint_scale(page: Page, panel: Panel, *, in_pixels: bool) -> Box:
    """Returns the room it takes."""
    length = round_down(panel.metres_per_inch * min(1.4, panel.box.width / 4))
    text = f"{length:g} pixels" if in_pixels else f"{length / 1000:,g} km" if length >= 1000 else f"{length:g} m"
    width = length / panel.metres_per_inch
    plate = Box(panel.box.left + 0.06, panel.box.bottom - 0.24, width + page.measure(text, 7) + 0.19, 0.18)
    page.rectangle(plate, fill=_PLATE)
    for half, colour in enumerate((INK, "white")):
        bar = Box(plate.left + 0.06 + half * width / 2, plate.top + 0.065, width / 2, 0.05)
        page.rectangle(bar, fill=colour, edge=INK, width=0.5)
    page.write(plate.left + width + 0.13, plate.top + 0.085, text, 7)
    return plate


def paint_north(page: Page, panel: Panel) -> Box:
    plate = Box(panel.box.right - 0.3, panel.box.top + 0.06, 0.24, 0.44)
    page.rectangle(plate, fill=_PLATE)
    x, y = plate.left + plate.width / 2, plate.top + 0.17
    for side, colour in ((-1, INK), (1, "white")):
        corners = [(x, y), (x + side * 0.065, y + 0.23), (x, y + 0.17)]
        page.add(Polygon(corners, fc=colour, ec=INK, lw=0.5, joinstyle="round", transform=page.inches))
    page.write(x, plate.top + 0.085, "N", 7.5, bold=True, align="center")
    return plate


def paint_coordinates(page: Page, panel: Panel) -> None:
    """Longitudes along the top edge, and latitudes down the left."""
    box, along = panel.box, np.linspace(0, 1, 50)
    top = np.column_stack([box.left + along * box.width, np.full(50, box.top)])
    left = np.column_stack([np.full(50, box.left), box.bottom - along * box.height])
    longitudes, latitudes = panel.to_frame(top)[:, 0], panel.to_frame(left)[:, 1]
    if not np.isfinite([longitudes, latitudes]).all():
        return
    for x, text in _ticks(np.unwrap(longitudes, period=360), top[:, 0], "EW"):
        page.rectangle(Box(x, box.top - 0.035, 0, 0.035), edge=INK, width=0.5)
        page.write(x, box.top - 0.1, text, 6, colour=SOFT, align="center")
    for y, text in _ticks(latitudes, left[:, 1], "NS"):
        page.rectangle(Box(box.left - 0.035, y, 0.035, 0), edge=INK, width=0.5)
        page.write(box.left - 0.1, y, text, 6, colour=SOFT, align="center", rotation=90, rotation_mode="anchor")


def _ticks(degrees: np.ndarray, inches: np.ndarray, hemispheres: str) -> list[tuple[float, str]]:
    # Near a pole, coordinates turn back along an edge.
    if not (np.diff(degrees) > 0).all():
        return []
    step = round_down(np.ptp(degrees) / np.ptp(inches) * 2.6)
    decimals, ticks = max(0, -math.floor(math.log10(step))), []
    for multiple in range(math.ceil(degrees[2] / step), math.floor(degrees[-3] / step) + 1):
        value = (multiple * step + 180) % 360 - 180
        side = hemispheres[value < 0] if round(abs(value), decimals) % 180 else ""
        ticks.append((float(np.interp(multiple * step, degrees, inches)), f"{abs(value):.{decimals}f}°{side}"))
    return ticks


def round_down(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return power * max(step for step in (1, 2, 5) if step == 1 or step * power <= value)
