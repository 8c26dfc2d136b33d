"""The files of one sample, as far as a call's lineage declares them."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray

from aftermap.benchmarks.geodisaster.calls import Call
from aftermap.benchmarks.geodisaster.families.area import cell_areas_m2
from aftermap.benchmarks.geodisaster.families.multi_hazard.domains import Domain
from aftermap.benchmarks.geodisaster.handles import Refusal
from aftermap.grid.gdal import open_raster

Mask = NDArray[np.bool_]
_INVENTORY = "available_handles.json"
# Its low-confidence alerts are 1 and its high-confidence ones 2; both count.
_RADD = "radd_alerts__event"


@dataclass(frozen=True, eq=False)
class Layer:
    name: str
    # In the file's own precision, with NaN for no data.
    values: NDArray[np.floating[Any]]
    crs: Any
    transform: Any
    sidecar: Mapping[str, Any]

    @property
    def label(self) -> str:
        return self.name.partition("__")[0]

    @cached_property
    def valid(self) -> Mask:
        return np.isfinite(self.values)

    @cached_property
    def mask(self) -> Mask:
        return self.values > (0 if self.name == _RADD else 0.5)

    @cached_property
    def cell_ha(self) -> NDArray[np.float64]:
        return cell_areas_m2(self.crs, self.transform, self.values.shape) / 10_000

    def hectares(self, mask: Mask) -> float:
        return float(self.cell_ha[mask].sum())

    def finite_values(self) -> NDArray[np.float64]:
        if not self.valid.any():
            raise Refusal(f"layer {self.name} has no valid cell")
        return self.values[self.valid].astype(np.float64)

    def require_binary(self) -> None:
        allowed = (0, 1, 2) if self.name == _RADD else (0, 1)
        if not np.isin(self.finite_values(), allowed).all():
            raise Refusal(f"layer {self.name} may hold only the values {allowed}")

    def require_grid_of(self, other: "Layer") -> None:
        if (self.values.shape, self.crs, self.transform) != (other.values.shape, other.crs, other.transform):
            raise Refusal(f"layers {self.name} and {other.name} differ in shape, CRS or transform")


class Sample:
    def __init__(self, call: Call, domain: Domain) -> None:
        self.domain = domain
        self._files = call.files
        self._declared = call.work.declared
        # From the declared path: a link may lead to a folder of another name.
        rasters = [path for entry in self._declared if (path := PurePosixPath(entry.path)).parent.name == "rasters"]
        if not rasters:
            raise Refusal("no raster of the sample is declared by the inputs", "missing_dependency")
        self._folder = rasters[0].parent.parent
        self.aoi_id = f"{domain.name}__{self._folder.name}"

    def path(self, name: str) -> Path:
        """`name` is the path from the sample's folder."""
        for entry in self._declared:
            if PurePosixPath(entry.path) == self._folder / name:
                return self._files.open(entry)
        raise Refusal(f"{self._folder / name} is not declared by the inputs", "missing_dependency")

    def document(self, name: str) -> dict[str, Any]:
        path = self.path(name)
        try:
            document = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise Refusal(f"{name} cannot be read as JSON: {error}") from error
        if not isinstance(document, dict):
            raise Refusal(f"{name} must hold a JSON object")
        return document

    def layer(self, name: str) -> Layer:
        listed = self.document(_INVENTORY).get("handles")
        if not isinstance(listed, list | dict) or name not in listed:
            raise Refusal(f"layer {name} is not listed in {_INVENTORY}")
        return self.raster("rasters", name)

    def raster(self, folder: str, name: str) -> Layer:
        file = f"{folder}/{name}.tif"
        path, sidecar = self.path(file), self.document(f"{folder}/{name}.json")
        try:
            # Other drivers, such as VRT, can read files that are not declared.
            with open_raster(path, driver="GTiff") as source:
                if source.count != 1 or source.crs is None:
                    raise Refusal(f"{file} must have one band and a CRS")
                values, nodata, crs, transform = source.read(1), source.nodata, source.crs, source.transform
        except rasterio.errors.RasterioError as error:
            raise Refusal(f"{file} cannot be read as a GeoTIFF") from error
        if values.dtype.kind != "f":
            values = values.astype(np.float64)
        if nodata is not None and math.isfinite(nodata):
            values[values == nodata] = np.nan
        return Layer(name, values, crs, transform, sidecar)

    @cached_property
    def normalization(self) -> dict[str, Any]:
        document = self.document(self.domain.normalization)
        if document.get("fit_split") != "train":
            raise Refusal(f"{self.domain.normalization} must be fitted on the train split")
        return document

    def fitted(self, *keys: str) -> Any:
        """A member of the normalization file."""
        value: Any = self.normalization
        for key in keys:
            if not isinstance(value, dict) or key not in value:
                raise Refusal(f"{self.domain.normalization} has no {'.'.join(keys)}")
            value = value[key]
        return value

    def fitted_number(self, *keys: str) -> float:
        return self._number(self.fitted(*keys), keys)

    def fitted_pair(self, *keys: str) -> tuple[float, float]:
        pair = self.fitted(*keys)
        if not isinstance(pair, list) or len(pair) != 2:
            raise Refusal(f"{self.domain.normalization}: {'.'.join(keys)} must be two numbers")
        return self._number(pair[0], keys), self._number(pair[1], keys)

    def _number(self, value: Any, keys: Sequence[str]) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float) or math.isnan(value):
            raise Refusal(f"{self.domain.normalization}: {'.'.join(keys)} holds {value!r}, which is no number")
        return float(value)
