"""A footprint: ground in three states, affected (in classes), unaffected and not observed."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import shapely

from aftermap.core.arrays import Geometries, Geometry, Ints, no_geometries
from aftermap.grid.frames import EARTH, Frame
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.layers.cards import Card
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.values import Value
from aftermap.spatial.metric import Metric, areas_by_group, metric_of
from aftermap.spatial.polygons import highest_touching, intersect, polygon_parts, touching
from aftermap.spatial.rings import Rings
from aftermap.spatial.sieve import sifted

STATES = ("affected", "unaffected", "unobserved")
# Codes of ground that is in no class of the legend. They rank below the classes, and the unknown above the safe.
UNOBSERVED, UNAFFECTED = -1, -2
# These leave a road open, unless a footprint says otherwise. A mapped burn is a scar, not the fire itself.
PASSABLE_HAZARDS = (
    "earthquake",
    "wildfire",
    "drought",
    "air pollution",
    "forest loss",
    "urban growth",
    "damage",
    "buffer",
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Footprint(Value):
    """`pieces` and `gaps` do not overlap. Neither is clipped to `area`: that limits figures, but water outside it
    still closes a road."""

    kind: ClassVar[str] = "footprint"
    # What happened, such as "flood".
    hazard: str
    # The files behind it, for messages.
    title: str = ""
    date: str | None = None
    frame: Frame = EARTH
    # Affected polygons, and the index into `legend` of each. The legend runs from least to worst.
    pieces: Geometries
    classes: Ints
    legend: tuple[str, ...]
    # Ground inside `extent` that was not observed.
    gaps: Geometries = field(default_factory=no_geometries)
    # Nothing is observed outside this. None where polygons gave the hazard, and all else counts as unaffected.
    extent: Geometry | None = None
    # Of the raster that it was traced from.
    grid: Grid | None = None
    area: Geometry | None = None
    # Ground that looks affected but is always so, such as permanent water. It counts as unaffected.
    permanent: Geometries = field(default_factory=no_geometries)
    # The layer that says how severe the hazard is at each place: a raster in `unit`, or polygons with a column named
    # by their `measure`.
    intensity: Raster | Features | None = None
    unit: str | None = None
    # None leaves it to the kind of hazard.
    closes_roads: bool | None = None

    @property
    def passable(self) -> bool:
        """Whether roads and facilities on affected ground stay in use."""
        return self.hazard in PASSABLE_HAZARDS if self.closes_roads is None else not self.closes_roads

    @property
    def metric(self) -> Metric:
        return metric_of(self.frame, self.title)

    @cached_property
    def rings(self) -> Rings:
        """Of the pieces, grouped by class."""
        owner, polygons = polygon_parts(self.pieces)
        return Rings.of(polygons, self.classes[owner].astype(int))

    @cached_property
    def pieces_in_area(self) -> tuple[Ints, Geometries]:
        return self.clip(self.pieces)

    @property
    def rings_in_area(self) -> Rings:
        if self.area is None:
            return self.rings
        owner, parts = self.pieces_in_area
        return Rings.of(parts, self.classes[owner].astype(int))

    def classify(self, geometries: Geometries, *, runner: Runner = IN_PROCESS) -> Ints:
        """The worst class each geometry touches; else UNOBSERVED if any of it is; else UNAFFECTED."""
        polygons = np.concatenate([self.pieces, self.gaps])
        ranks = np.concatenate([self.classes, np.full(len(self.gaps), UNOBSERVED)]).astype(int)
        codes = highest_touching(geometries, polygons, ranks, otherwise=UNAFFECTED, runner=runner)
        seen = shapely.is_geometry(geometries)
        if self.extent is not None:
            shapely.prepare(self.extent)
            _, outline = polygon_parts(np.array([self.extent]))
            covered = partial(shapely.covers, self.extent)
            seen &= sifted(shapely.bounds(geometries), outline, covered, geometries.__getitem__)
        return np.where(seen, codes, np.maximum(codes, UNOBSERVED))

    def edges(self) -> Geometries:
        """The polygons at whose edges the state can change."""
        bounding = [shape for shape in (self.extent, self.area) if shape is not None]
        return np.concatenate([self.pieces, self.gaps, np.array(bounding, dtype=object)])

    def in_area(self, geometries: Geometries) -> np.ndarray:
        if self.area is None:
            return np.ones(len(geometries), dtype=bool)
        return touching(geometries, np.array([self.area]))

    def clip(self, polygons: Geometries) -> tuple[Ints, Geometries]:
        """The parts of `polygons` inside the area, each with the index of its polygon."""
        if self.area is None:
            return np.arange(len(polygons)), polygons
        owner, _, parts = intersect(polygons, np.array([self.area]))
        return owner, parts

    def card(self) -> Card:
        return Card(
            kind=self.kind, role=self.hazard, frame=self.frame, date=self.date, unit=self.unit, legend=self.legend
        )

    def summary(self) -> dict[str, Any]:
        if self.frame.pixels and self.frame.pixel_size_m is None:
            return {"hazard": self.hazard, "pixels": float(shapely.area(self.pieces).sum())}
        areas = areas_by_group(self.rings, len(self.legend), metric=self.metric) / 1e6
        return {
            "hazard": self.hazard,
            "km2_before_clipping": dict(zip(self.legend, areas.tolist(), strict=True)),
            "gaps_km2_before_clipping": float(self.metric.areas(self.gaps).sum() / 1e6),
        }
