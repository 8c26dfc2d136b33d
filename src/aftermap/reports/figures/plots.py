"""The charts of a report: a ranking as bars, and a figure over dates. Sizes are in inches."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.lines import Line2D

from aftermap.reports.display import shown
from aftermap.reports.figures.charts import round_ticks
from aftermap.reports.figures.sheet import RULE
from aftermap.reports.maps import palette
from aftermap.reports.maps.margins import INNER, MARGIN, WIDTH, paint_footer, paint_heading
from aftermap.reports.maps.page import INK, SOFT, Box, Page
from aftermap.reports.maps.picture import Picture

_ROW, _SIZE, _NAMES, _SERIES_HEIGHT = 0.27, 9, 2.6, 2.5


@dataclass(frozen=True, kw_only=True)
class Chart:
    form: Literal["ranking", "series"]
    title: str
    subtitle: str = ""
    unit: str | None = None
    labels: list[str]
    # NaN where there is none.
    values: list[float]
    # Of a ranking: written after each value.
    remarks: list[str] | None = None
    # Of a series: where each value lies in time, on any scale. Without them the values are columns, evenly spaced.
    times: list[float] | None = None
    notes: tuple[str, ...] = ()
    credits: tuple[str, ...] = ()
    stamp: str | None = None


def render_chart(chart: Chart, *, dpi: int) -> Picture:
    page = Page(WIDTH, dpi)
    top = paint_heading(page, chart.title, chart.subtitle, chart.stamp) + 0.12
    bottom = (_ranking if chart.form == "ranking" else _series)(page, chart, top)
    return Picture.of(page.finish(paint_footer(page, chart.notes, chart.credits, bottom + 0.1)), page.warnings)


def _ranking(page: Page, chart: Chart, top: float) -> float:
    names = ["".join(page.wrap(name, _SIZE, _NAMES, most=1)) for name in chart.labels]
    figures, remarks = [shown(x, chart.unit) for x in chart.values], chart.remarks or [""] * len(names)
    left = MARGIN + max(page.measure(name, _SIZE) for name in names) + 0.12
    room = max(page.measure(x, _SIZE, bold=True) for x in figures) + max(page.measure(x, 8) for x in remarks) + 0.25
    low, high = min(0, *chart.values), max(0, *chart.values)
    scale = (MARGIN + INNER - left - room) / (high - low or 1)
    zero = left - low * scale
    for row, (name, value, figure, remark) in enumerate(zip(names, chart.values, figures, remarks, strict=True)):
        y = top + (row + 0.5) * _ROW
        page.write(left - 0.08, y, name, _SIZE, align="right")
        page.rectangle(Box(zero, y - 0.09, value * scale, 0.18), fill=palette.ZONE_RAMP[3])
        x = zero + max(value, 0) * scale + 0.06
        page.write(x, y, figure, _SIZE, bold=True)
        page.write(x + page.measure(figure, _SIZE, bold=True) + 0.1, y, remark, 8, colour=SOFT)
    page.rectangle(Box(zero, top, 0, len(names) * _ROW), edge=INK)
    return top + len(names) * _ROW


def _series(page: Page, chart: Chart, top: float) -> float:
    ticks = round_ticks(chart.values, 5)
    left = MARGIN + max(page.measure(f"{tick:,.10g}", 8) for tick in ticks) + 0.1
    plot = Box(left, top + 0.15, MARGIN + INNER - left, _SERIES_HEIGHT)

    def y_of(value: float) -> float:
        return plot.bottom - plot.height * (value - ticks[0]) / (ticks[-1] - ticks[0])

    for tick in ticks:
        page.rectangle(Box(left, y_of(tick), plot.width, 0), edge=RULE if tick else INK)
        page.write(left - 0.06, y_of(tick), f"{tick:,.10g}", 8, colour=SOFT, align="right")
    colour, step = palette.WATER_RAMP[-1], plot.width / len(chart.values)
    if chart.times is None:
        xs = left + (np.arange(len(chart.values)) + 0.5) * step
        for x, value in zip(xs, np.nan_to_num(chart.values), strict=True):
            width = min(0.7 * step, 1.1)
            page.rectangle(Box(x - width / 2, y_of(value), width, y_of(0) - y_of(value)), fill=colour)
    else:
        xs = np.interp(chart.times, (min(chart.times), max(chart.times)), (left + 0.5, plot.right - 0.5))
        ys, size = [y_of(value) for value in chart.values], min(5, 40 * step)
        page.add(Line2D(xs, ys, color=colour, lw=1.8, marker="o", markersize=size, transform=page.inches))
    # Where they are crowded, only some are named: the peak and the ends first.
    named: list[Box] = []
    for at in dict.fromkeys([int(np.nanargmax(chart.values)), len(xs) - 1, *range(len(xs))]):
        value, text = chart.values[at], "".join(page.wrap(chart.labels[at], 8, 1.6, most=1))
        figure = shown(value, chart.unit)
        width = max(page.measure(text, 8), page.measure(figure, 8.5, bold=True)) + 0.12
        if not any(map((room := Box(xs[at] - width / 2, 0, width, 1)).meets, named)):
            named.append(room)
            page.rectangle(Box(xs[at], plot.bottom, 0, 0.04), edge=INK)
            page.write(xs[at], plot.bottom + 0.14, text, 8, align="center")
            y = y_of(0 if math.isnan(value) else value) - 0.13
            page.write(xs[at], y, figure, 8.5, bold=True, align="center", halo=True)
    return plot.bottom + 0.22
