"""The renderer: a map's description to a picture."""

import numpy as np

from aftermap.core.errors import InputError
from aftermap.reports.maps import locator
from aftermap.reports.maps.backdrop import paint_backdrop
from aftermap.reports.maps.description import Backdrop, Fill, Lines, Map, Markers, Names
from aftermap.reports.maps.furniture import paint_coordinates, paint_legend, paint_north, paint_scale
from aftermap.reports.maps.layout import CAPTION, GAP, Layout, lay_out
from aftermap.reports.maps.margins import INNER, MARGIN, WIDTH, paint_footer, paint_heading
from aftermap.reports.maps.naming import nearest_name, paint_names
from aftermap.reports.maps.page import INK, LAND, Box, Page
from aftermap.reports.maps.painting import paint
from aftermap.reports.maps.panel import Panel
from aftermap.reports.maps.picture import Picture


def render(description: Map, *, dpi: int = 200) -> Picture:
    page, warnings = compose(description, dpi=dpi)
    return Picture.of(page.figure, warnings)


def compose(description: Map, *, dpi: int = 200) -> tuple[Page, list[str]]:
    """The page, whose figure any matplotlib backend can draw, and the warnings."""
    page, warnings = Page(WIDTH, dpi), list[str]()
    top = paint_heading(page, description.title, description.subtitle, description.stamp)
    layout = lay_out(description, MARGIN, top + 0.2, INNER)
    main, details = layout.main, layout.details
    listed = _paint_panel(page, description, main, details, warnings)
    if not description.frame.pixels:
        paint_coordinates(page, main)
    for letter, panel in zip("AB", details, strict=False):
        _caption(page, description, panel, letter)
        listed += _paint_panel(page, description, panel, [], warnings)
    entries = [layer for layer in description.layers if isinstance(layer, Fill | Lines | Markers) and layer in listed]

    bottom = _paint_key(page, description, layout, entries)
    notes = (*description.notes, _projection(main), *([] if description.frame.pixels else [locator.CREDIT]))
    page.finish(paint_footer(page, notes, description.credits, bottom + 0.08))
    return page, list(dict.fromkeys([*warnings, *page.warnings]))


def _paint_key(page: Page, description: Map, layout: Layout, entries: list[Fill | Lines | Markers]) -> float:
    """The legend and the locator, beside the main panel or below everything. Returns where they end."""
    bottom, side = max(panel.box.bottom for panel in (layout.main, *layout.details)), layout.side
    located, groups = not description.frame.pixels, description.groups
    # A long legend would run into the details below it.
    if side and layout.details:
        needed = paint_legend(Page(WIDTH, page.dpi), side, entries, groups, 1) + located * (locator.HEIGHT + 0.05)
        side = side if needed <= side.bottom else None
    if side:
        end = paint_legend(page, side, entries, groups, 1)
        place = Box(side.left, max(end + 0.05, side.bottom - locator.HEIGHT), side.width, locator.HEIGHT)
    else:
        room = Box(MARGIN, bottom + GAP, INNER - located * (locator.WIDTH + 0.05), 0)
        end = paint_legend(page, room, entries, groups, 5 if len({entry.group for entry in entries}) > 4 else 4)
        place = Box(MARGIN + INNER - locator.WIDTH, room.top, locator.WIDTH, locator.HEIGHT)
    if located:
        locator.paint_locator(page, place, layout.main)
    return max(bottom, end, place.bottom if located else 0)


def _caption(page: Page, description: Map, panel: Panel, letter: str) -> None:
    name = nearest_name(panel, [layer for layer in description.layers if isinstance(layer, Names)])
    subject = description.detail.subject if description.detail else ""
    parts = [f"Around {name}" if name and page.can_write(name) else "Detail"]
    parts += [f"{'most' if letter == 'A' else 'next most'} {subject}"] if subject else []
    page.rectangle(_mount(panel), fill="white")
    _tag(page, panel.box.left, panel.box.top - 0.19, letter)
    for line in page.wrap(": ".join(parts), 8, panel.box.width - 0.24, most=1):
        page.write(panel.box.left + 0.22, panel.box.top - 0.115, line, 8)


def _mount(detail: Panel) -> Box:
    """The blank paper under a detail and its caption."""
    box = detail.box
    return Box(box.left - 0.05, box.top - CAPTION - 0.02, box.width + 0.1, box.height + CAPTION + 0.07)


def _tag(page: Page, left: float, top: float, letter: str) -> Box:
    box = Box(left, top, 0.16, 0.16)
    page.rectangle(box, fill=INK)
    page.write(left + 0.08, top + 0.075, letter, 8, colour="white", bold=True, align="center")
    return box


def _paint_panel(
    page: Page, description: Map, panel: Panel, details: list[Panel], warnings: list[str]
) -> list[Fill | Lines | Markers]:
    """Returns the layers that show in it."""
    box, shown, taken = panel.box, [], [_mount(detail) for detail in details]
    page.rectangle(box, fill=LAND)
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
            bold=True,
            align="center",
            alpha=0.13,
            rotation=20,
            rotation_mode="anchor",
        )
    paint_names(page, panel, [layer for layer in description.layers if isinstance(layer, Names)], taken)
    page.rectangle(box, edge=INK, width=0.7)
    return shown


def _projection(main: Panel) -> str:
    if main.plane.crs is None:
        return "Image coordinates: not georeferenced, and north is unknown."
    longitude, latitude = main.to_frame(main.from_plane(np.zeros((1, 2))))[0]
    centre = f"{abs(latitude):.3f}°{'NS'[int(latitude < 0)]}, {abs(longitude):.3f}°{'EW'[int(longitude < 0)]}"
    return f"WGS 84, azimuthal equidistant projection about {centre}."
