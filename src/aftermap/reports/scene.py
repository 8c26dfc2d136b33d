"""What there is to draw and export: a hazard's footprint, the layers around it, and results."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.spatial.footprint import Footprint

# The fields that hold computed features, in the order they are exported.
RESULTS = (
    "patches",
    "roads",
    "closed_roads",
    "unverified_bridges",
    "route",
    "buildings",
    "facilities",
    "access",
    "damage",
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Scene:
    """Everything is optional, and so is every column named here. A row's geometry may be None."""

    footprint: Footprint | None = None

    # As loaded.
    zones: Features | None = None
    places: Features | None = None
    shelters: Features | None = None
    # What people must reach; drawn in place of facilities on the access map.
    destinations: Features | None = None
    dem: Raster | None = None
    imagery: Raster | None = None

    # One row for each stretch: state (affected, unaffected, unobserved), band, road_class, bridge, length_km, grade.
    roads: Features | None = None
    # Points or polygons: state, band, kind, name, grade.
    buildings: Features | None = None
    facilities: Features | None = None
    # Points: people or count, and access (connected, cut_off, never_connected).
    access: Features | None = None
    closed_roads: Features | None = None
    unverified_bridges: Features | None = None
    route: Features | None = None
    patches: Features | None = None
    # Buildings with their grade.
    damage: Features | None = None
    # The new, persistent and receded ground between two dates.
    change: Mapping[str, Footprint] = field(default_factory=dict)

    def results(self) -> dict[str, Features]:
        return {name: layer for name in RESULTS if (layer := getattr(self, name)) is not None}
