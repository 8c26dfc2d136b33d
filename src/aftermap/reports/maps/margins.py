"""The heading and the small print that maps and charts share. Sizes are in inches."""

from aftermap.reports.maps.page import SOFT, Box, Page

WIDTH, MARGIN = 9.0, 0.22
INNER = WIDTH - 2 * MARGIN
_STAMP = "#a3123a"


def paint_heading(page: Page, title: str, subtitle: str, stamp: str | None) -> float:
    """Returns where it ends."""
    y, room = 0.12, INNER
    if stamp:
        width = page.measure(stamp, 12, bold=True) + 0.3
        page.rectangle(Box(WIDTH - MARGIN - width, y, width, 0.32), fill=_STAMP)
        page.write(WIDTH - MARGIN - width / 2, y + 0.15, stamp, 12, colour="white", bold=True, align="center")
        room -= width + 0.14
    for line in page.wrap(title, 13, room, bold=True, most=2):
        page.write(MARGIN, y + 0.11, line, 13, bold=True)
        y += 0.25
    for line in page.wrap(subtitle, 8.5, room, most=3):
        page.write(MARGIN, y + 0.08, line, 8.5, colour=SOFT)
        y += 0.17
    return y


def paint_footer(page: Page, notes: tuple[str, ...], credits: tuple[str, ...], y: float) -> float:
    """Returns the height of the whole page."""
    page.rectangle(Box(MARGIN, y, INNER, 0), edge="#c5ccd3", width=0.5)
    y += 0.05
    for paragraph in (" ".join(notes), f"Data: {'; '.join(credits)}" if credits else ""):
        for line in page.wrap(paragraph, 6.5, INNER):
            page.write(MARGIN, y + 0.06, line, 6.5, colour=SOFT)
            y += 0.125
    return y + MARGIN / 2
