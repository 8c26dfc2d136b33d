"""Fields of a stored value that are decoded only when something uses them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from threading import RLock
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Floats
from aftermap.core.garbage import rarely_collected
from aftermap.grid.packed import PackedShapes

Decoded = TypeVar("Decoded")


class Deferred(Generic[Decoded]):
    """Decodes once, whichever thread or copy of the value asks first."""

    def __init__(self, decode: Callable[[], Decoded]) -> None:
        self._decode, self._lock = decode, RLock()
        self._decoded: list[Decoded] = []

    def __call__(self) -> Decoded:
        with self._lock, rarely_collected():
            if not self._decoded:
                self._decoded.append(self._decode())
            return self._decoded[0]

    def forget(self) -> None:
        with self._lock:
            self._decoded.clear()


class DeferredShapes(Deferred[pd.Series]):
    """A column of geometry that can also be had as flat arrays."""

    def __init__(self, decode: Callable[[], pd.Series], pack: Callable[[], PackedShapes]) -> None:
        super().__init__(decode)
        self.packed = Deferred(pack)

    def forget(self) -> None:
        super().forget()
        self.packed.forget()


class DeferredPoints(DeferredShapes):
    """A column of points that is kept as coordinates: as geometry, a million take 250 MB."""

    def __init__(self, coordinates: Callable[[], Floats]) -> None:
        super().__init__(
            lambda: pd.Series(shapely.points(coordinates()), dtype=object, copy=False),
            lambda: PackedShapes.at(coordinates()),
        )
        self.coordinates = coordinates

    def forget(self) -> None:
        super().forget()
        if isinstance(self.coordinates, Deferred):
            self.coordinates.forget()


@dataclass(frozen=True, eq=False)
class DeferredRows:
    """The rows of a table, a column at a time, and what is known of them without any."""

    # The columns and their types, without rows.
    header: pd.DataFrame
    length: int
    columns: Mapping[Any, Deferred[Any]]
    # Properties of the table, such as its bounds, that would otherwise need its geometry.
    facts: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def at_points(cls, attributes: pd.DataFrame, points: Floats) -> "DeferredRows":
        bounds = tuple(float(end(axis)) for end in (np.min, np.max) for axis in points.T)
        return cls.beside(attributes, DeferredPoints(lambda: points), {"bounds": bounds, "geometry_type": "point"})

    @classmethod
    def beside(cls, attributes: pd.DataFrame, geometry: Deferred[Any], facts: Mapping[str, Any]) -> "DeferredRows":
        attributes = attributes.reset_index(drop=True)
        columns: dict[Any, Deferred[Any]] = {name: Deferred(partial(attributes.get, name)) for name in attributes}
        columns["geometry"] = geometry
        header = attributes.iloc[:0].assign(geometry=pd.Series([], dtype=object))
        return cls(header, len(attributes), columns, facts)

    def only(self, names: list[Any]) -> pd.DataFrame:
        columns = {name: self.columns[name]() for name in names}
        return pd.DataFrame(columns, index=pd.RangeIndex(self.length), copy=False)

    def __call__(self) -> pd.DataFrame:
        return self.only(list(self.columns))
