"""An event as it was drawn, and its files."""

import json
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.benchmarks.generated_files import write_geotiff
from aftermap.benchmarks.suite.scenes.town import CELL, Town, draw_town
from aftermap.core.files import write_text

TOWN_ROLES = ("population", "buildings", "facilities", "shelters", "places", "zones", "roads")
_MISLEADING_SHARE = 1 / 6
# A polygon's edges are cut this short, so that they stay straight in degrees.
_LONGEST_EDGE_M = 200


@dataclass(frozen=True)
class _Layer:
    # Its table in event.toml.
    stated: dict[str, Any]
    write: Callable[[Path], None]


@dataclass(eq=False)
class Scene:
    """Only the layers that were added are written: the town's through `add_town`."""

    family: str
    # An equal-area plane. So near its origin, its metres are those on the ellipsoid.
    crs: str
    town: Town
    # If so, the family adds a layer that tempts a wrong answer.
    misleading: bool = False
    # The affected ground, by the role of the layer that shows it.
    hazards: dict[str, shapely.Geometry] = field(default_factory=dict)
    # The family's own.
    facts: Any = None
    # What a part may ask of a scene beside its layers' roles and its family.
    tags: set[str] = field(default_factory=set)
    _layers: list[_Layer] = field(default_factory=list)

    @classmethod
    def somewhere(cls, family: str, rng: random.Random) -> "Scene":
        """A town anywhere on Earth, with no layers yet."""
        latitude, longitude = rng.uniform(-55, 65), rng.uniform(-179, 179)
        crs = f"+proj=laea +lat_0={latitude:.3f} +lon_0={longitude:.3f} +datum=WGS84 +units=m"
        return cls(family, crs, draw_town(rng), misleading=rng.random() < _MISLEADING_SHARE)

    @property
    def roles(self) -> frozenset[str]:
        """Its layers' roles, its family's name and its tags: a part can require any of them."""
        return frozenset({self.family, *self.tags, *(x.stated["role"] for x in self._layers if "role" in x.stated)})

    def add_raster(
        self,
        role: str | None,
        values: NDArray[Any],
        *,
        cell: float = CELL,
        dtype: str = "float32",
        bands: Sequence[str] = (),
        **stated: Any,
    ) -> None:
        """Its south-west corner is the origin. `stated` are keys of event.toml, such as `date`, `name` and `unit`."""
        cells = np.array(values, dtype=dtype, ndmin=3)
        self._add(role, ".tif", stated, partial(_write_raster, cells, cell, tuple(bands), self.crs))

    def add_features(
        self,
        role: str | None,
        shapes: Sequence[shapely.Geometry],
        columns: Mapping[str, Sequence[Any]] | None = None,
        **stated: Any,
    ) -> None:
        self._add(role, ".geojson", stated, partial(_write_features, list(shapes), dict(columns or {}), self.crs))

    def add_town(self, *roles: str) -> None:
        """These layers of the town, or all. Leave out one that the family adds with columns of its own."""
        town = self.town
        for role in roles or TOWN_ROLES:
            if role == "population":
                self.add_raster(role, town.population)
            elif role == "buildings":
                self.add_features(role, town.buildings, {"building": ["yes"] * len(town.buildings)})
            else:
                sites = getattr(town, role)
                kinds, people = [x.kind for x in sites], [x.people for x in sites]
                own: dict[str, dict[str, Sequence[Any]]] = {
                    "facilities": {"amenity": kinds},
                    "roads": {"highway": kinds},
                    "shelters": {"capacity": people},
                    "places": {"population": people},
                }
                self.add_features(role, [x.shape for x in sites], {"name": [x.name for x in sites]} | own.get(role, {}))

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for layer in self._layers:
            layer.write(folder / layer.stated["path"])
        _write_event(folder / "event.toml", self._layers)

    def write_without(self, folder: Path, role: str) -> Path:
        """Beside the files that `write` made, an event that lacks a role."""
        path = folder / f"without-{role}.toml"
        # Places count their people too.
        absent = (role, "places") if role == "population" else (role,)
        _write_event(path, [layer for layer in self._layers if layer.stated.get("role") not in absent])
        return path

    def _add(self, role: str | None, suffix: str, stated: dict[str, Any], write: Callable[[Path], None]) -> None:
        stem = "_".join(filter(None, [stated.get("name") or role, stated.get("date")]))
        if any(layer.stated["path"] == stem + suffix for layer in self._layers):
            raise ValueError(f"Two layers are called {stem}. Give one a `name` or a `date`.")
        self._layers.append(_Layer({"path": stem + suffix} | ({"role": role} if role else {}) | stated, write))


def _write_event(path: Path, layers: Sequence[_Layer]) -> None:
    tables = ["".join(f"{key} = {_toml(value)}\n" for key, value in layer.stated.items()) for layer in layers]
    write_text(path, "\n[[layers]]\n".join(["format = 1\nsynthetic = true\n", *tables]))


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f'"{key}" = {_toml(each)}' for key, each in value.items()) + " }"
    return json.dumps(value)


def _write_raster(cells: NDArray[Any], cell: float, bands: tuple[str, ...], crs: str, path: Path) -> None:
    import rasterio

    write_geotiff(path, cells, bands, crs=crs, transform=rasterio.Affine(cell, 0, 0, 0, -cell, cells.shape[1] * cell))


def _write_features(shapes: list[shapely.Geometry], columns: dict[str, Sequence[Any]], crs: str, path: Path) -> None:
    from pyproj import Proj

    plane = Proj(crs)
    features = []
    for row, shape in enumerate(shapes):
        dense = shapely.segmentize(shape, _LONGEST_EDGE_M) if shape.area else shape
        placed = shapely.transform(dense, lambda xy: np.column_stack(plane(xy[:, 0], xy[:, 1], inverse=True)).round(10))
        properties = {name: values[row] for name, values in columns.items()}
        features.append({"type": "Feature", "properties": properties, "geometry": placed.__geo_interface__})
    write_text(path, json.dumps({"type": "FeatureCollection", "features": features}, default=lambda x: x.item()))
