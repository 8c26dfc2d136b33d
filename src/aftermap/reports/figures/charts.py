"""Named numbers as a pie, as bars or as a line."""

import math
from collections.abc import Mapping

from matplotlib.lines import Line2D
from matplotlib.patches import Wedge
from matplotlib.ticker import MaxNLocator

from aftermap.reports.figures.sheet import MARGIN, RULE, Sheet, hex_of, number, series_colour
from aftermap.reports.maps.page import INK, SOFT, Box
from aftermap.reports.maps.picture import Picture

_HEIGHT, _MOST_ROWS = 600, 200
_BLUE = hex_of(series_colour(0))


def pie_chart(data: Mapping[str, float], title: str) -> Picture:
    """Clockwise from three o'clock."""
    total = sum(data.values())
    if not 0 < total < math.inf or min(data.values()) < 0 or len(data) > _MOST_ROWS:
        return bar_chart(data, title, note="These values cannot be shown as shares of a whole." if data else "")
    sheet = Sheet(800)
    y = top = sheet.title(title) + 30.0
    centre, radius, angle = (MARGIN + 225, top + 225), 220, 0.0
    shares = []
    for at, (label, value) in enumerate(data.items()):
        colour, share = hex_of(series_colour(at)), value / total
        percent = "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"
        if share:
            sheet.add(Wedge(centre, radius, angle, angle + 360 * share, fc=colour, ec="white", lw=1.5))
        if share >= 0.04:
            shares.append((math.radians(angle + 180 * share), percent))
        angle += 360 * share
        y = sheet.key(500, y, 285, label, colour)
        y = sheet.paragraph(530, y - 7, 255, f"{number(value)} ({percent})", 13, colour=SOFT) + 6
    for middle, text in shares:
        x, down = centre[0] + 0.72 * radius * math.cos(middle), centre[1] + 0.72 * radius * math.sin(middle)
        sheet.write(x, down, text, 15, bold=True, align="center", halo=True)
    return sheet.finish(max(_HEIGHT, y + MARGIN, top + 450 + MARGIN))


def bar_chart(data: Mapping[str, float], title: str, *, note: str = "") -> Picture:
    """The bars lie on their side, which leaves room for their names."""
    sheet = Sheet(900)
    top = sheet.title(title)
    if not data:
        return _empty(sheet, top)
    rows = list(data.items())[:_MOST_ROWS]
    note += f" Only the first {_MOST_ROWS} of {len(data):,} values are shown." if len(rows) < len(data) else ""
    names = [sheet.wrap(label, 260, most=2) for label, _ in rows]
    left = MARGIN + max((sheet.measure(line) for lines in names for line in lines), default=0) + 12
    room = max(sheet.measure(number(value)) for _, value in rows) + 8
    step = max((_HEIGHT - 60 - top) / len(rows), 20 * max(map(len, names)) + 4, 24)
    plot = Box(left, top, sheet.width - MARGIN - room - left, step * len(rows))
    ticks = round_ticks([value for _, value in rows], 5)

    def x_of(value: float) -> float:
        return plot.left + plot.width * (value - ticks[0]) / (ticks[-1] - ticks[0])

    for tick in ticks:
        sheet.rectangle(Box(x_of(tick), top, 0, plot.height), edge=RULE if tick else INK, width=1)
        sheet.write(x_of(tick), plot.bottom + 14, number(tick), 12, colour=SOFT, align="center")
    for at, ((_, value), lines) in enumerate(zip(rows, names, strict=True)):
        y, thick = top + (at + 0.5) * step, min(0.7 * step, 64)
        end = x_of(value if math.isfinite(value) else 0)
        sheet.rectangle(Box(x_of(0), y - thick / 2, end - x_of(0), thick), fill=_BLUE)
        sheet.write(max(end, x_of(0)) + 6, y, number(value), halo=True)
        for row, line in enumerate(lines):
            sheet.write(left - 10, y + 18 * (row - (len(lines) - 1) / 2), line, align="right")
    return sheet.finish(max(_HEIGHT, round(sheet.note(plot.bottom + 30, note)) + 10))


def line_chart(data: Mapping[str, float], title: str) -> Picture:
    """The points are evenly spaced. Where they are crowded, only some are named, the highest among them."""
    sheet = Sheet(900)
    top = sheet.title(title) + 16
    if not data:
        return _empty(sheet, top)
    ticks = round_ticks(list(data.values()), 6)
    left = MARGIN + max(sheet.measure(number(tick), 12) for tick in ticks) + 10
    plot = Box(left, top, sheet.width - 2 * MARGIN - left, _HEIGHT - 80 - top)

    def y_of(value: float) -> float:
        return plot.bottom - plot.height * (value - ticks[0]) / (ticks[-1] - ticks[0])

    for tick in ticks:
        sheet.rectangle(Box(left, y_of(tick), plot.width, 0), edge=RULE if tick else INK, width=1)
        sheet.write(left - 8, y_of(tick), number(tick), 12, colour=SOFT, align="right")
    step = plot.width / len(data)
    xs = [left + (at + 0.5) * step for at in range(len(data))]
    ys = [y_of(value) if math.isfinite(value) else math.nan for value in data.values()]
    sheet.add(Line2D(xs, ys, color=_BLUE, lw=2.5, marker="o", markersize=min(8, step)))
    words = [word for label, value in data.items() for word in (*label.split(), number(value))]
    needed = min(100, max(sheet.measure(word, 13) for word in words))
    every = math.ceil((needed + 10) / step)
    peak = min(range(len(ys)), key=lambda at: math.inf if math.isnan(ys[at]) else ys[at])
    for x, y, (label, value) in list(zip(xs, ys, data.items(), strict=True))[peak % every :: every]:
        width = min(every * step - 8, 2 * x, 2 * (sheet.width - x))
        sheet.paragraph(x, plot.bottom + 8, width, label, 13, align="center")
        sheet.write(x, (y_of(0) if math.isnan(y) else y) - 16, number(value), 13, align="center", halo=True)
    return sheet.finish(_HEIGHT)


def round_ticks(values: list[float], most: int) -> list[float]:
    """Round numbers that span zero and every value."""
    finite = [0.0, *filter(math.isfinite, values)]
    low, high = min(finite), max(finite)
    locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=all(value == int(value) for value in finite))
    return [float(tick) for tick in locator.tick_values(low, high if high > low else 1)]


def _empty(sheet: Sheet, top: float) -> Picture:
    sheet.note(top, "No values were given.")
    return sheet.finish(_HEIGHT)
