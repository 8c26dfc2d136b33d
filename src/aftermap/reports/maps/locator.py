"""A small map that shows where in the world a map lies."""

import json
from functools import cache
from importlib import resources

import numpy as np
import shapely

from aftermap.core.arrays import Geometries
from aftermap.reports.maps.description import Fill, Lines
from aftermap.reports.maps.page import INK, SOFT, Box, Page
from aftermap.reports.maps.painting import paint
from aftermap.reports.maps.palette import EXPOSED
from aftermap.reports.maps.panel import Panel

CREDIT = "Locator: Natural Earth; its borders and names imply no endorsement."
# Inches.
HEIGHT, WIDTH = 1.15, 1.6
# Metres across. The view widens until it holds land, and a coast or border to know it by.
_VIEWS = (1.8e6, 4.5e6, 9e6, 1.4e7)
_LEAST_LAND, _MOST_OF_ONE = 0.03, 0.85
_MARK, _NAME_SIZE = 0.07, 5.5


def paint_locator(page: Page, box: Box, main: Panel) -> None:
    names, countries = _countries()
    across = main.box.width * main.metres_per_inch
    for view in _VIEWS:
        panel = Panel(main.plane, box, main.centre, min(max(view, 3 * across), _VIEWS[-1]) / box.width)
        seen = [(name, _in_view(panel, shape)) for name, shape in _near(panel, names, countries)]
        shares = [shape.area / panel.outline.area for _, shape in seen]
        if sum(shares) > _LEAST_LAND and max(shares) < _MOST_OF_ONE:
            break
    land = np.array([shape for _, shape in _near(panel, names, countries)], dtype=object)
    page.rectangle(box, fill="#dcebf5")
    paint(page, panel, Fill(land, colour="#f4f1e8"), [])
    paint(page, panel, Lines(land, colour="#9aa1a8", width=0.6), [])
    width, height = (max(x * main.metres_per_inch / panel.metres_per_inch, _MARK) for x in _size(main.box))
    width, height, middle = min(width, box.width), min(height, box.height), panel.outline.centroid
    mark = Box(middle.x - width / 2, middle.y - height / 2, width, height)
    page.rectangle(mark, edge=EXPOSED, width=1.3)
    seen = [(name, shape) for name, shape in seen if not shape.is_empty]
    seen.sort(key=lambda entry: (not entry[1].intersects(middle), -entry[1].area))
    taken = [mark]
    for name, shape in seen[:6]:
        _name(page, box, name, shape, taken, home=shape.intersects(middle))
    page.rectangle(box, edge=INK, width=0.5)


def _size(box: Box) -> tuple[float, float]:
    return box.width, box.height


def _near(panel: Panel, names: list[str], countries: Geometries) -> list[tuple[str, shapely.Geometry]]:
    """The parts on this side of the Earth, as the far side would be smeared round the whole view."""
    home = np.radians(panel.to_frame(shapely.get_coordinates(panel.outline.centroid))[0])
    near = np.flatnonzero(panel.near(shapely.bounds(countries)))
    longitude, latitude = np.radians(shapely.get_coordinates(shapely.centroid(countries[near]))).T
    cosine = np.sin(home[1]) * np.sin(latitude) + np.cos(home[1]) * np.cos(latitude) * np.cos(longitude - home[0])
    return [(names[index], countries[index]) for index in near[cosine > -0.3]]


def _in_view(panel: Panel, country: shapely.Geometry) -> shapely.Geometry:
    placed = shapely.union_all(shapely.make_valid(panel.place(np.array([country]))))
    return shapely.intersection(placed, panel.outline).buffer(0)


def _name(page: Page, box: Box, name: str, shape: shapely.Geometry, taken: list[Box], *, home: bool) -> None:
    if shape.area < 0.05 and not home:
        return
    x, y = shapely.get_coordinates(shapely.maximum_inscribed_circle(shape, 0.02))[0]
    width = page.measure(name, _NAME_SIZE, bold=home) + 0.04
    left = min(max(x - width / 2, box.left + 0.01), box.right - width - 0.01)
    for shift in (0, -0.1, 0.1, -0.18) if home else (0,):
        room = Box(left, y + shift - 0.045, width, 0.09)
        if box.holds(room) and not any(map(room.meets, taken)):
            page.write(left + 0.02, y + shift, name, _NAME_SIZE, colour=INK if home else SOFT, bold=home, halo=True)
            taken.append(room)
            return


@cache
def _countries() -> tuple[list[str], Geometries]:
    """A name and a polygon for each piece of land."""
    document = json.loads(resources.files(__package__).joinpath("countries.json").read_bytes())
    names, shapes = [], []
    for name, polygons in document["countries"]:
        for rings in polygons:
            shell, *holes = (np.cumsum(np.reshape(ring, (-1, 2)), axis=0) / 100 for ring in rings)
            names.append(name)
            shapes.append(shapely.Polygon(shell, holes))
    return names, shapely.make_valid(np.array(shapes))
