"""People and facilities in and near a footprint.

As published, a road is one point, and a distance runs to the centre of a footprint cell, so it is not zero inside.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray
from scipy.spatial import cKDTree
from shapely.geometry import shape

from aftermap.benchmarks.geodisaster.calls import Result
from aftermap.benchmarks.geodisaster.families.multi_hazard.sample import Layer, Mask, Sample
from aftermap.benchmarks.geodisaster.handles import Refusal

_Floats = NDArray[np.float64]
_BUFFER_M = 5000
_BLOCK = 8
_PLACES = "osm/pois.geojson"


class _Surroundings:
    """A footprint in the azimuthal equidistant plane around its grid."""

    def __init__(self, footprint: Layer) -> None:
        self._footprint = footprint
        self._to_lonlat = pyproj.Transformer.from_crs(footprint.crs, "EPSG:4326", always_xy=True)
        rows, columns = np.indices(footprint.values.shape)
        lon, lat = self._to_lonlat.transform(*footprint.transform @ (columns + 0.5, rows + 0.5))
        self._project = pyproj.Proj(proj="aeqd", lon_0=float(lon.mean()), lat_0=float(lat.mean()), datum="WGS84")
        self._lon, self._lat = lon, lat
        self._tree = cKDTree(self._centres(footprint.mask), balanced_tree=False, compact_nodes=False)

    def _centres(self, cells: Any) -> _Floats:
        """Projecting takes most of the time, so only the cells that are needed go through it."""
        centres = np.stack(self._project(self._lon[cells], self._lat[cells]), axis=-1)
        if not np.isfinite(centres).all():
            raise Refusal(f"layer {self._footprint.name} does not lie on the Earth in its CRS")
        return centres

    def cells_in_buffer(self) -> Mask:
        # A corner's distance settles its block, except near the buffer's edge: the triangle inequality.
        mask = self._footprint.mask
        corners = self._centres(np.ix_(*([*range(0, size, _BLOCK), size - 1] for size in mask.shape)))
        anchors, block = corners[:-1, :-1], np.ix_(*(np.arange(size) // _BLOCK for size in mask.shape))
        # Two sides are longer than any line in the block; the half more allows for its curve in this plane.
        span = 1.5 * sum(np.linalg.norm(other - anchors, axis=-1) for other in (corners[1:, :-1], corners[:-1, 1:]))
        reach = self._tree.query(anchors)[0]
        near: Mask = (reach <= _BUFFER_M)[block] | mask
        unsure = (np.abs(reach - _BUFFER_M) <= span + 1e-6)[block] & ~mask
        near[unsure] = self._tree.query(self._centres(unsure))[0] <= _BUFFER_M
        return near

    def distances(self, lonlat: _Floats) -> _Floats:
        return self._tree.query(np.column_stack(self._project(*lonlat.T)))[0]

    def count_inside(self, lonlat: _Floats) -> int:
        mask = self._footprint.mask
        located = self._to_lonlat.transform(lonlat[:, 0], lonlat[:, 1], direction="INVERSE")
        columns, rows = np.floor(~self._footprint.transform @ located)
        on_grid = (rows >= 0) & (rows < mask.shape[0]) & (columns >= 0) & (columns < mask.shape[1])
        return int(mask[rows[on_grid].astype(int), columns[on_grid].astype(int)].sum())


def exposure(sample: Sample) -> Result:
    domain = sample.domain
    footprint, population = sample.layer(domain.footprint), sample.raster("tabular", "worldpop")
    footprint.require_binary()
    population.require_grid_of(footprint)
    people = np.where(population.valid, population.values, 0).astype(np.float64)
    if (people < 0).any():
        raise Refusal("worldpop.tif holds a negative population")
    around = _Surroundings(footprint) if footprint.mask.any() else None
    if around is None and domain.name == "wildfire":
        raise Refusal(f"the footprint {footprint.name} is empty")
    features = sample.document(_PLACES).get("features")
    facilities = {category: _facilities(*_places(features, category), around) for category in domain.categories}
    result = {
        "aoi_id": sample.aoi_id,
        "footprint_handle": footprint.name,
        "footprint_area_ha": round(footprint.hectares(footprint.mask), 3),
        "population_within_footprint": round(float(people[footprint.mask].sum()), 3),
        "population_within_buffer": round(float(people[around.cells_in_buffer()].sum()), 3) if around else 0.0,
        "population_source": population.sidecar.get("source_label"),
        "distance_method": "local_azimuthal_equidistant_cell_center_v1",
        "asset_geometry_contract": "cached_feature_representative_point_v1",
        "critical_infrastructure": facilities,
    }
    if domain.name == "deforestation":
        found = facilities["highways"]["nearest"]["distance_m"] is not None
        result["availability_status"] = "found" if found else "no_cached_highway_representative"
    if domain.name == "air_pollution":
        result["threshold_contract"] = "train_only_s5p_pixel_q75_v1"
    return result


def _places(features: Any, category: str) -> tuple[list[Any], _Floats]:
    """Names, and one lon/lat point each. A feature without a geometry is nowhere, and is left out."""
    names, points = [], []
    try:
        for feature in features:
            properties = feature.get("properties") or {}
            if properties.get("category") == category and feature.get("geometry"):
                point = shape(feature["geometry"]).representative_point()
                if not point.is_empty:
                    names.append(properties.get("name"))
                    points.append(point)
    except (AttributeError, LookupError, TypeError, ValueError, shapely.errors.ShapelyError) as error:
        raise Refusal(f"{_PLACES} cannot be read as GeoJSON features: {error}") from error
    lonlat = shapely.get_coordinates(points)
    if not (np.abs(lonlat) <= (360, 90)).all():
        raise Refusal(f"{_PLACES} must be in longitude and latitude")
    return names, lonlat


def _facilities(names: Sequence[Any], lonlat: _Floats, around: _Surroundings | None) -> Result:
    if around is None or not names:
        return {"in_footprint": 0, "in_buffer": 0, "nearest": {"name": None, "distance_m": None}}
    distances = around.distances(lonlat)
    nearest = int(distances.argmin())
    return {
        "in_footprint": around.count_inside(lonlat),
        "in_buffer": int((distances <= _BUFFER_M).sum()),
        "nearest": {"name": names[nearest], "distance_m": round(float(distances[nearest]), 3)},
    }
