"""Tables, and features: tables whose rows have a geometry."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Floats, Geometries, Ints, no_geometries
from aftermap.grid.frames import EARTH, Frame
from aftermap.grid.packed import Shapes
from aftermap.layers.cards import Card, Column
from aftermap.layers.deferred import DeferredPoints, DeferredRows, DeferredShapes
from aftermap.layers.layer import Layer

_LISTED_LABELS = 20_000
_RECORDED_ROWS = 1000


@dataclass(frozen=True, kw_only=True, eq=False)
class Table(Layer):
    """Rows under a plain range index. Columns of classes are pandas categoricals."""

    kind: ClassVar[str] = "table"
    rows: pd.DataFrame
    # Column name to unit.
    units: Mapping[str, str] = field(default_factory=dict)
    # The column that is added up when none is named.
    measure: str | None = None
    # Classes of the `zone` column that have no rows because nothing is known of them, not because they are empty.
    unknown_zones: tuple[str, ...] = ()

    def __len__(self) -> int:
        return self._stored.length if self._stored else len(self.rows)

    @property
    def _stored(self) -> DeferredRows | None:
        stored = vars(self).get("_later", {}).get("rows")
        return stored if isinstance(stored, DeferredRows) else None

    @property
    def header(self) -> pd.DataFrame:
        """The columns and their types, without rows."""
        return self._stored.header if self._stored else self.rows.iloc[:0]

    def only(self, *names: str | None) -> pd.DataFrame:
        """Those of these columns that it has. Of a large table from the cache, no other is decoded."""
        present = [name for name in self.header.columns if name in names]
        return self._stored.only(present) if self._stored else self.rows[present]

    def column(self, name: str) -> pd.Series:
        return self.only(name)[name] if self._stored else self.rows[name]

    @property
    def attributes(self) -> pd.DataFrame:
        return self.only(*self.header.columns.drop("geometry", errors="ignore"))

    def taking(self, chosen: Ints) -> Self:
        return self.changed(rows=self.rows.take(chosen).reset_index(drop=True))

    def texts(self, column: str) -> list[str | None]:
        """A column as text; None where a value, or the column, is missing."""
        if column not in self.header:
            return [None] * len(self)
        values = self.column(column)
        return [None if gap else str(value) for value, gap in zip(values.tolist(), values.isna().tolist(), strict=True)]

    def records(self) -> list[dict[str, Any]]:
        """The rows as JSON values, without geometry."""
        return json.loads(self.attributes.to_json(orient="records", double_precision=15, date_format="iso"))

    def columns(self) -> dict[str, Column]:
        header = self._stored.header if self._stored else self.rows
        return {name: _describe(values, self.units.get(name)) for name, values in header.items() if name != "geometry"}

    def card(self) -> Card:
        columns = self.columns()
        return Card(
            kind=self.kind, name=self.name, role=self.role, date=self.date, columns=columns, measure=self.measure
        )

    def summary(self) -> dict[str, Any]:
        if self.kind == "table" and len(self) <= _RECORDED_ROWS:
            return {"count": len(self), "units": dict(self.units), "rows": self.records()}
        header = self.header
        totals = {
            name: float(self.column(name).replace([np.inf, -np.inf], 0).sum()) for name in self.units if name in header
        }
        classes = {
            name: {str(level): int(n) for level, n in self.column(name).value_counts(sort=False).items() if n}
            for name, values in header.select_dtypes("category").items()
            if len(values.cat.categories) <= 50
        }
        return {"count": len(self), "units": dict(self.units), "totals": totals, "classes": classes}

    def _repr_html_(self) -> str:
        return self.attributes.to_html(max_rows=20)


@dataclass(frozen=True, kw_only=True, eq=False)
class Features(Table):
    """`rows` has a `geometry` column of valid, two-dimensional shapely objects; None for a row without a location.

    Geometry is always in `frame`: whatever CRS the file had, it is here WGS84, cut at the antimeridian. `rows` is a
    plain DataFrame, so that answering from the cache never has to import geopandas.
    """

    kind: ClassVar[str] = "features"
    frame: Frame = EARTH
    # The CRS the file came in.
    crs: str | None = None

    @property
    def geometries(self) -> Geometries:
        geometries = np.array(self.column("geometry"), dtype=object)
        geometries[~shapely.is_geometry(geometries)] = None
        return geometries

    @property
    def points(self) -> Floats | None:
        """The (n, 2) coordinates, if the features are points that are kept as such."""
        column = self._stored.columns.get("geometry") if self._stored else None
        return column.coordinates() if isinstance(column, DeferredPoints) else None

    @property
    def shapes(self) -> Shapes:
        """The geometries, for drawing and export. Of a large table from the cache, they stay flat arrays."""
        column = self._stored.columns.get("geometry") if self._stored else None
        return column.packed() if isinstance(column, DeferredShapes) else self.geometries

    def forget_columns(self) -> None:
        """Of features from the cache, until they are next used."""
        if self._stored:
            for column in self._stored.columns.values():
                column.forget()
            for name in ("rows", "boxes"):
                vars(self).pop(name, None)

    def at_points(self, attributes: pd.DataFrame, points: Floats) -> Self:
        """With these rows in place of its own. The points become geometry only if something asks for that."""
        if not len(points):
            return self.changed(rows=attributes.assign(geometry=no_geometries()))
        return self._with_rows(DeferredRows.at_points(attributes, points))

    def _with_rows(self, rows: DeferredRows) -> Self:
        ready = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "rows"}
        return self.restored(ready, {"rows": rows})

    def with_attributes(self, attributes: pd.DataFrame) -> Self:
        """The same geometry, with other columns."""
        if (points := self.points) is not None:
            return self.at_points(attributes, points)
        if stored := self._stored:
            return self._with_rows(DeferredRows.beside(attributes, stored.columns["geometry"], stored.facts))
        return self.changed(rows=attributes.assign(geometry=self.column("geometry")))

    def taking(self, chosen: Ints) -> Self:
        if (points := self.points) is not None:
            return self.at_points(self.attributes.take(chosen).reset_index(drop=True), points[chosen])
        return super().taking(chosen)

    @cached_property
    def boxes(self) -> Floats:
        """West, south, east and north of each feature; NaN without a location."""
        points = self.points
        return np.asarray(shapely.bounds(self.geometries)) if points is None else np.tile(points, 2)

    @cached_property
    def bounds(self) -> tuple[float, ...]:
        """The box around all features, on the plane."""
        if self._stored:
            return tuple(self._stored.facts["bounds"])
        sides = zip((np.fmin, np.fmin, np.fmax, np.fmax), self.boxes.T, strict=True)
        return tuple(float(extreme.reduce(side, initial=np.nan)) for extreme, side in sides)

    def facts(self) -> dict[str, Any]:
        """What is stored beside the rows, so that planning needs no geometry."""
        return {"bounds": self.bounds, "geometry_type": self.geometry_type}

    @cached_property
    def geometry_type(self) -> str:
        if self._stored:
            return str(self._stored.facts["geometry_type"])
        dimensions = set(np.unique(shapely.get_dimensions(self.geometries)).tolist()) - {-1}
        return ("point", "line", "polygon")[dimensions.pop()] if len(dimensions) == 1 else "mixed"

    def labels(self) -> list[str]:
        """A distinct label for each row: its name, with its code or row number where names repeat or are missing."""
        names, codes = self.texts("name"), self.texts("code")
        if not any(names) and not any(codes):
            return [f"#{number}" for number in range(1, len(self) + 1)]
        name_uses, code_uses = Counter(names), Counter(zip(names, codes, strict=True))
        labels = []
        for number, (name, code) in enumerate(zip(names, codes, strict=True), start=1):
            mark = code if code and code_uses[name, code] == 1 else f"#{number}"
            labels.append(mark if not name else name if name_uses[name] == 1 else f"{name} ({mark})")
        return labels

    def to_geodataframe(self) -> Any:
        import geopandas

        return geopandas.GeoDataFrame(
            self.attributes, geometry=self.geometries, crs=None if self.frame.pixels else 4326
        )

    def card(self) -> Card:
        labels = tuple(self.labels()) if len(self) <= _LISTED_LABELS else None
        return replace(super().card(), frame=self.frame, geometry=self.geometry_type, labels=labels)


def _describe(values: pd.Series, unit: str | None) -> Column:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return Column("text", levels=tuple(map(str, values.cat.categories)), ordered=bool(values.cat.ordered))
    if pd.api.types.is_bool_dtype(values):
        return Column("boolean")
    return Column("number", unit) if pd.api.types.is_numeric_dtype(values) else Column("text")
