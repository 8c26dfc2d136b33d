"""Several images on one sheet: panels side by side, and a one-page report."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from PIL import Image

from aftermap.reports.figures.sheet import MARGIN, RULE, Sheet, number
from aftermap.reports.maps.page import SOFT, Box
from aftermap.reports.maps.picture import Picture

# `Page.wrap` reads no further than 2,000 letters.
_LONGEST_PARAGRAPH = 1900
_MOST_PARAGRAPHS, _MOST_STATISTICS = 80, 120


def panels(images: Sequence[tuple[str, Image.Image]], title: str, columns: int, size: tuple[int, int]) -> Picture:
    """Labelled images, row by row, each within `size`."""
    (width, height), columns = size, max(1, min(columns, len(images)))
    sheet = Sheet(MARGIN + columns * (width + MARGIN))
    top: float = sheet.title(title)
    if not images:
        top = sheet.note(top, "No images were given.") + MARGIN
    for start in range(0, len(images), columns):
        row = [(MARGIN + at * (width + MARGIN), *each) for at, each in enumerate(images[start : start + columns])]
        style: dict[str, Any] = {"bold": True, "align": "center", "most": 2}
        top = max(sheet.paragraph(left + width / 2, top, width, label, 16, **style) for left, label, _ in row) + 6
        top = max(sheet.fitted(image, Box(left, top, width, height)).bottom for left, _, image in row) + MARGIN
    return sheet.finish(top)


def report_page(
    title: str, map_image: Image.Image | None, chart: Image.Image | None, summary: str, statistics: Mapping[str, Any]
) -> Picture:
    """The page grows to hold its text."""
    sheet = Sheet(1400)
    inner = sheet.width - 2 * MARGIN
    y = bottom = top = float(sheet.title(title))
    left: float = MARGIN
    if map_image:
        bottom, left = sheet.fitted(map_image, Box(MARGIN, top, 800, 760)).bottom, 800 + 2 * MARGIN
    width = min(sheet.width - MARGIN - left, 900)
    if chart:
        y = sheet.fitted(chart, Box(left, top, width, 420)).bottom + MARGIN
    if summary.strip():
        y = _heading(sheet, left, y, width, "Summary")
        parts = [part for line in summary.splitlines() for part in textwrap.wrap(line, _LONGEST_PARAGRAPH)]
        for part in parts[:_MOST_PARAGRAPHS] + ["…"] * (len(parts) > _MOST_PARAGRAPHS):
            y = sheet.paragraph(left, y, width, part, 16, most=100) + 8
    y = max(y, bottom) + MARGIN
    if statistics:
        y = _heading(sheet, MARGIN, y, inner, "Key statistics")
        entries, step = list(statistics.items())[:_MOST_STATISTICS], inner / 4
        for start in range(0, len(entries), 4):
            row = enumerate(entries[start : start + 4])
            y = max(_statistic(sheet, MARGIN + at * step, y, step - MARGIN, *entry) for at, entry in row) + 14
        if len(statistics) > len(entries):
            y = sheet.note(y, f"and {len(statistics) - len(entries):,} more")
    return sheet.finish(max(1000, math.ceil(y) + MARGIN))


def _heading(sheet: Sheet, left: float, top: float, width: float, text: str) -> float:
    end = sheet.paragraph(left, top, width, text, 18, bold=True) + 2
    sheet.rectangle(Box(left, end, width, 0), edge=RULE, width=1)
    return end + 8


def _statistic(sheet: Sheet, left: float, top: float, width: float, name: str, value: Any) -> float:
    text = _text(value)
    top = sheet.paragraph(left, top, width, name, colour=SOFT)
    return sheet.paragraph(left, top, width, text, 20 if len(text) < 24 else 14, most=12, bold=len(text) < 24)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_text(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    # Whole numbers may be years or identifiers, and fractions coordinates, so only long fractions are shortened.
    if isinstance(value, float):
        return number(value) if abs(value) >= 1000 else f"{value:.7g}"
    return "no value" if value is None else str(value)
