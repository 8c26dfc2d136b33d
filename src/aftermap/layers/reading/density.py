"""People for each unit of area, turned into people: by the true area of each polygon or cell."""

import re

import numpy as np
import pyproj
import shapely

from aftermap.core.arrays import Floats, Geometries
from aftermap.core.text import fold
from aftermap.grid.grid import Grid

STATE_UNIT = 'State unit = "people/km2" in event.toml, or unit = "people" if it does hold counts.'
# Cells whose areas differ from their mean by no more than this are taken to be alike.
_CELL_AREA_TOLERANCE = 0.005
_ELLIPSOID = pyproj.Geod(ellps="WGS84")
_PER, _SQUARED = r"(?:/|\b(?:per|por|par|pro|je) )\s*(?:sq\w*\.? ?)?", r" ?(?:\^|\*\*)?[-−]?2\b"
# After a number, as in pop_1km_2, a unit is the size of a cell.
_UNITS = {
    rf"{_PER}(km|kilomet)|(?<!\d)(?<!\d )km{_SQUARED}|sq ?km|\bqkm": 1e6,
    rf"{_PER}(ha|hectares?)\b|\bha ?\^?[-−]1": 1e4,
    rf"{_PER}mi(les?|2)?\b|\bmi{_SQUARED}|sq ?mi\b": 1609.344**2,
    rf"{_PER}m{_SQUARED}": 1.0,
}
# WorldPop and the Gridded Population of the World publish their densities per km2.
_PUBLISHED = re.compile(r"\bpd \d{4} 1 km\b|\bgpw v 4 population density\b")


def density_area(text: str) -> float | None:
    """The square metres that a density is counted per, from a unit or the words of a name."""
    text = fold(text)
    return 1e6 if _PUBLISHED.search(text) else next((m2 for unit, m2 in _UNITS.items() if re.search(unit, text)), None)


def is_per_area(unit: str) -> bool:
    return bool(density_area(unit) or re.search(r"(/|\bper\b)(?! ?(grid ?)?(cell|pixel))|densit", fold(unit)))


def polygon_areas_m2(geometries: Geometries) -> Floats:
    # Edges are straight in longitude and latitude, which short geodesics follow.
    shapes = shapely.orient_polygons(shapely.segmentize(geometries, 0.05))
    return np.array([0.0 if x is None else abs(_ELLIPSOID.geometry_area_perimeter(x)[0]) for x in shapes])


def cell_areas_m2(grid: Grid) -> Floats | None:
    """One area for the whole grid, or else one for each row. None where it varies along the rows too."""
    if grid.crs is None:
        return np.array([grid.pixel_size_m**2]) if grid.pixel_size_m else None
    rows, cols = (np.linspace(0, side - 1, 3) for side in grid.shape)
    sample = np.column_stack([_areas(grid, rows, col) for col in cols])
    if np.abs(sample - sample.mean()).max() <= _CELL_AREA_TOLERANCE * sample.mean():
        return np.array([sample.mean()])
    if (np.abs(sample - sample[:, 1:2]) <= _CELL_AREA_TOLERANCE * sample[:, 1:2]).all():
        return _areas(grid, np.arange(grid.shape[0], dtype=float), cols[1])
    return None


def _areas(grid: Grid, rows: Floats, col: float) -> Floats:
    corner_rows = (rows[:, None] + np.array([0.0, 0, 1, 1])).ravel()
    x, y = grid.to_frame(np.tile(col + np.array([0.0, 1, 1, 0]), len(rows)), corner_rows)
    cells = zip(np.reshape(x, (-1, 4)), np.clip(y, -90, 90).reshape(-1, 4), strict=True)
    return np.array([abs(_ELLIPSOID.polygon_area_perimeter(*corners)[0]) for corners in cells])
