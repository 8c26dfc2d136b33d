"""The renderer: a map's description to a picture."""

import io
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path
from aftermap.reports.maps.backdrop import paint_backdrop
from aftermap.reports.maps.description import Backdrop, Fill, Lines, Map, Markers, Names
from aftermap.reports.maps.furniture import paint_coordinates, paint_legend, paint_north, paint_scale
from aftermap.reports.maps.layout import detail_panels, extent_of
from aftermap.reports.maps.naming import nearest_name, paint_names
from aftermap.reports.maps.page import INK, SOFT, Box, Page
from aftermap.reports.maps.painting import paint
from aftermap.reports.maps.panel import Panel

# Inches.
_WIDTH, _MARGIN, _GAP = 9.0, 0.22, 0.14
_INNER = _WIDTH - 2 * _MARGIN
_SIDE_LEGEND, _DETAIL_HEIGHT = 1.95, 2.75
_LOWEST, _TALLEST = 2.6, 6.4
# A view narrower than this has its legend beside it; a wider one, below.
_WIDE = 1.45
_LAND, _STAMP = "#f7f5f0", "#a3123a"


@dataclass(frozen=True, eq=False)
class Picture:
    image: Image.Image
    warnings: tuple[str, ...] = ()

    def png(self, *, palette: bool = False) -> bytes:
        """With `palette`, in 256 colours: a third of the size, and as good unless there is imagery."""
        image = self.image.quantize(method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE) if palette else None
        stream = io.BytesIO()
        (image or self.image).save(stream, "PNG")
        return stream.getvalue()

    def jpeg(self, most_bytes: int) -> bytes:
        """At the best quality that fits, if any does."""
        for quality in (88, 75, 60, 40):
            stream = io.BytesIO()
            self.image.save(stream, "JPEG", quality=quality, subsampling=0 if quality > 60 else 2)
            if stream.tell() <= most_bytes:
                break
        return stream.getvalue()

    def save(self, path: Path) -> None:
        with atomic_path(path) as unfinished:
            unfinished.write_bytes(self.png())


def render(description: Map, *, dpi: int = 200) -> Picture:
    page, warnings = compose(description, dpi=dpi)
    canvas = FigureCanvasAgg(page.figure)
    canvas.draw()
    return Picture(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"), tuple(warnings))


def compose(description: Map, *, dpi: int = 200) -> tuple[Page, list[str]]:
    """The page, whose figure any matplotlib backend can draw, and the warnings."""
    page, warnings = Page(_WIDTH, dpi), list[str]()
    top = _heading(page, description) + 0.2
    plane, extent = extent_of(description)
    across, down = np.maximum(extent[1] - extent[0], 1e-9)
    beside = across / down < _WIDE
    width = _INNER - _SIDE_LEGEND - _GAP if beside else _INNER
    main = Panel.holding(plane, extent, Box(_MARGIN, top, width, min(max(width * down / across, _LOWEST), _TALLEST)))
    details = _details(description, main)

    listed = _paint_panel(page, description, main, details, warnings)
    if not description.frame.pixels:
        paint_coordinates(page, main)
    for letter, panel in zip("AB", details, strict=False):
        _caption(page, description, panel, letter)
        listed += _paint_panel(page, description, panel, [], warnings)
    entries = [layer for layer in description.layers if isinstance(layer, Fill | Lines | Markers) and layer in listed]

    bottom = max(panel.box.bottom for panel in (main, *details))
    # A long legend would run into the details below it.
    if beside and (not details or _legend_height(description, entries) <= main.box.height):
        box = Box(main.box.right + _GAP, top - 0.03, _SIDE_LEGEND + _MARGIN / 2, 0)
        bottom = max(bottom, paint_legend(page, box, entries, description.groups, 1))
    else:
        bottom = paint_legend(page, Box(_MARGIN, bottom + _GAP, _INNER, 0), entries, description.groups, 4)
    page.finish(_footer(page, description, main, bottom + 0.08) + _MARGIN / 2)
    return page, list(dict.fromkeys([*warnings, *page.warnings]))


def _legend_height(description: Map, entries: list[Fill | Lines | Markers]) -> float:
    box = Box(0, 0, _SIDE_LEGEND + _MARGIN / 2, 0)
    return paint_legend(Page(_WIDTH, 72), box, entries, description.groups, 1)


def _heading(page: Page, description: Map) -> float:
    y, room = 0.12, _INNER
    if description.stamp:
        width = page.measure(description.stamp, 12, bold=True) + 0.3
        page.rectangle(Box(_WIDTH - _MARGIN - width, y, width, 0.32), fill=_STAMP)
        page.write(
            _WIDTH - _MARGIN - width / 2, y + 0.15, description.stamp, 12, colour="white", bold=True, align="center"
        )
        room -= width + _GAP
    for line in page.wrap(description.title, 13, room, bold=True, most=2):
        page.write(_MARGIN, y + 0.11, line, 13, bold=True)
        y += 0.25
    for line in page.wrap(description.subtitle, 8.5, room, most=3):
        page.write(_MARGIN, y + 0.08, line, 8.5, colour=SOFT)
        y += 0.17
    return y


def _details(description: Map, main: Panel) -> list[Panel]:
    if description.detail is None:
        return []
    half = Box(_MARGIN, main.box.bottom + 0.3, (_INNER - _GAP) / 2, _DETAIL_HEIGHT)
    panels = detail_panels(main, description.detail, [half, replace(half, left=half.right + _GAP)])
    return detail_panels(main, description.detail, [replace(half, width=_INNER)]) if len(panels) == 1 else panels


def _caption(page: Page, description: Map, panel: Panel, letter: str) -> None:
    name = nearest_name(panel, [layer for layer in description.layers if isinstance(layer, Names)])
    subject = description.detail.subject if description.detail else ""
    parts = [f"Around {name}" if name and page.can_write(name) else "Detail"]
    parts += [f"{'most' if letter == 'A' else 'next most'} {subject}"] if subject else []
    _tag(page, panel.box.left, panel.box.top - 0.19, letter)
    for line in page.wrap(": ".join(parts), 8, panel.box.width - 0.24, most=1):
        page.write(panel.box.left + 0.22, panel.box.top - 0.115, line, 8)


def _tag(page: Page, left: float, top: float, letter: str) -> Box:
    box = Box(left, top, 0.16, 0.16)
    page.rectangle(box, fill=INK)
    page.write(left + 0.08, top + 0.075, letter, 8, colour="white", bold=True, align="center")
    return box


def _paint_panel(
    page: Page, description: Map, panel: Panel, details: list[Panel], warnings: list[str]
) -> list[Fill | Lines | Markers]:
    """Returns the layers that show in it."""
    box, shown, taken = panel.box, [], list[Box]()
    page.rectangle(box, fill=_LAND)
    for layer in description.layers:
        if isinstance(layer, Backdrop):
            try:
                paint_backdrop(page, panel, layer)
            except InputError as error:
                warnings.append(f"The map has no backdrop: {error}.")
        elif not isinstance(layer, Names) and paint(page, panel, layer, taken):
            shown.append(layer)
    for letter, detail in zip("AB", details, strict=False):
        x, y = panel.from_plane(np.array(detail.centre))
        width, height = detail.box.width / detail.zoom, detail.box.height / detail.zoom
        window = Box(x - width / 2, y - height / 2, width, height)
        page.rectangle(window, edge=INK, width=0.9)
        taken.append(_tag(page, window.left, window.top, letter))
    frame = description.frame
    taken.append(paint_scale(page, panel, in_pixels=frame.pixels and frame.pixel_size_m is None))
    if not frame.pixels and panel.zoom == 1:
        taken.append(paint_north(page, panel))
    if description.stamp:
        size = 10 * min(box.width * 0.7, box.height * 1.6) / page.measure(description.stamp, 10, bold=True)
        x, y = box.left + box.width / 2, box.top + box.height / 2
        page.write(
            x,
            y,
            description.stamp,
            size,
            colour=_STAMP,
            bold=True,
            align="center",
            alpha=0.16,
            rotation=20,
            rotation_mode="anchor",
        )
    paint_names(page, panel, [layer for layer in description.layers if isinstance(layer, Names)], taken)
    page.rectangle(box, edge=INK, width=0.7)
    return shown


def _footer(page: Page, description: Map, main: Panel, y: float) -> float:
    if main.plane.crs is None:
        projection = "Image coordinates: not georeferenced, and north is unknown."
    else:
        longitude, latitude = main.to_frame(main.from_plane(np.zeros((1, 2))))[0]
        centre = f"{abs(latitude):.3f}°{'NS'[int(latitude < 0)]}, {abs(longitude):.3f}°{'EW'[int(longitude < 0)]}"
        projection = f"WGS 84, azimuthal equidistant projection about {centre}."
    page.rectangle(Box(_MARGIN, y, _INNER, 0), edge="#c5ccd3", width=0.5)
    y += 0.05
    credits = f"Data: {'; '.join(description.credits)}" if description.credits else ""
    for paragraph in (" ".join([*description.notes, projection]), credits):
        for line in page.wrap(paragraph, 6.5, _INNER):
            page.write(_MARGIN, y + 0.06, line, 6.5, colour=SOFT)
            y += 0.125
    return y
