"""A map as data. Geometry is in the map's frame; widths and sizes are in points."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

import shapely

from aftermap.core.arrays import Floats, Geometries, no_geometries
from aftermap.grid.frames import EARTH, Frame
from aftermap.grid.packed import Shapes, bounds_of
from aftermap.layers.raster import Raster


@dataclass(frozen=True, eq=False)
class Styled:
    """A layer with a `label` is listed in the legend, under its `group`, if any of it is in view."""

    geometries: Shapes
    label: str | None = None
    group: str = ""

    @cached_property
    def bounds(self) -> Floats:
        return bounds_of(self.geometries)


@dataclass(frozen=True, eq=False, kw_only=True)
class Fill(Styled):
    colour: str | None = None
    opacity: float = 1.0
    # The colour of diagonal lines over it.
    hatch: str | None = None
    # Also fill everything outside these polygons.
    outside: Geometries | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Lines(Styled):
    """Lines, or the outlines of polygons."""

    colour: str
    width: float = 0.6
    # Lengths on and off, in widths.
    dashes: tuple[float, ...] | None = None
    casing: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Markers(Styled):
    """A marker at the middle of each geometry."""

    colour: str
    edge: str | None = None
    # A matplotlib marker.
    shape: str = "o"
    size: float = 3.0
    # A multiple of `size` for each geometry.
    scales: Floats | None = None
    letter: str | None = None
    # Draw a polygon as itself wherever it would be larger than its marker.
    true_shapes: bool = False
    # Keep names off it, and keep its size at every scale.
    symbol: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Names:
    """Most important first: a name that finds no room is left out. They are drawn over every other layer."""

    geometries: Geometries
    texts: list[str | None]
    colour: str = "#1b2530"
    size: float = 7.0
    italic: bool = False
    # False for points that stand for regions: the name is centred there if it can be.
    dots: bool = True
    # False if none is more important: of far more than fit, some are then taken from all over the view.
    ranked: bool = True
    # Names are moved off these where there is room nearby.
    avoid: Geometries = field(default_factory=no_geometries)

    @cached_property
    def avoided_bounds(self) -> Floats:
        return shapely.bounds(self.avoid)


@dataclass(frozen=True, eq=False)
class Backdrop:
    raster: Raster
    style: Literal["hillshade", "image"]


MapLayer: TypeAlias = Fill | Lines | Markers | Names | Backdrop


@dataclass(frozen=True, eq=False)
class Detail:
    """Asks for closer panels where these geometries weigh most. There are none if the whole is already close enough."""

    geometries: Shapes
    weights: Floats | None = None
    # Completes "most ...", as in "buildings exposed".
    subject: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Map:
    title: str
    subtitle: str = ""
    frame: Frame = EARTH
    # What the view must hold.
    focus: Geometries = field(default_factory=no_geometries)
    # Bottom first.
    layers: tuple[MapLayer, ...] = ()
    # The order of the legend's groups. Others follow.
    groups: tuple[str, ...] = ()
    detail: Detail | None = None
    notes: tuple[str, ...] = ()
    credits: tuple[str, ...] = ()
    # Written across every panel, so that no crop loses it.
    stamp: str | None = None
