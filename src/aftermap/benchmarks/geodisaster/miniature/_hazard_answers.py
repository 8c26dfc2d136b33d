"""The answers to a miniature multi-hazard scene, cell by cell in plain Python. No code is shared with the tools."""

import math
import statistics
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from pyproj import Geod

from aftermap.benchmarks.geodisaster.miniature._hazard_scenes import (
    BASELINE,
    NAMES,
    SCALES,
    Scene,
    quartile_classes,
    quartiles,
)

# The `answer` and the `evidence`.
Parts = tuple[dict[str, Any], dict[str, Any]]
_EARTH = Geod(ellps="WGS84")
_CLASSES = {
    "wildfire": ("unburned low moderate high", (-10, 0.10, 0.27, 0.44, 10)),
    "deforestation": ("none minor major severe", (-10, 0.15, 0.30, 0.50, 10)),
    "urban_expansion": ("contraction stable minor major", (-10, -0.02, 0.02, 0.18, 10)),
}
_SCOPES = {"wildfire": "mcd64_burn_footprint", "deforestation": "hansen_loss_footprint"}
_AREA_LIMITS = {"wildfire": 20, "deforestation": 25, "urban_expansion": 30}


class Workings:
    """A cell is its index in row order, a layer the values of its valid cells, and a mask a set of cells."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._domain, self._size = scene, scene.domain, len(scene.population)
        self._footprint_name, self._classified, *self._compared = NAMES[scene.domain]
        self._values = {
            name: {cell: value for cell, value in enumerate(grid.ravel().tolist()) if not math.isnan(value)}
            for name, grid in {**scene.layers, "people": scene.population}.items()
        }
        self._footprint = self._mask(self._footprint_name)
        self._cell_m2 = []
        for cell in range(self._size**2):
            corners = [self._at(cell, *corner) for corner in ((0, 0), (1, 0), (1, 1), (0, 1))]
            longitudes, latitudes = zip(*corners, strict=True)
            self._cell_m2.append(abs(_EARTH.polygon_area_perimeter(longitudes, latitudes)[0]))

    def magnitude(self) -> Parts:
        if self._domain == "drought":
            target = statistics.fmean(self._values["modis_ndvi__target"].values())
            mean, deviation = statistics.mean(BASELINE), statistics.stdev(BASELINE)
            z = (target - mean) / deviation
            evidence = {"ndvi_z_score": z, "target_value": target, "baseline_mean": mean, "baseline_std": deviation}
            return {"value": round(z, 6), "units": "z_score"}, _rounded(evidence)
        if self._domain == "air_pollution":
            values = self._values[self._classified].values()
            peak, high = round(max(values), 6), statistics.quantiles(values, n=20, method="inclusive")[-1]
            return {"value": peak, "units": "umol_m2"}, {"peak_no2": peak, "p95_no2": round(high, 6)}
        area = round(self._hectares(self._footprint), 3)
        return {"value": area, "units": "ha"}, {"primary_area_ha": area, "primary_handle": self._footprint_name}

    def classes(self) -> Parts:
        values = self._values[self._classified]
        evidence: dict[str, Any] = {"by_class": {}, "analysis_scope": _SCOPES.get(self._domain, "whole_aoi")}
        if self._domain in _SCOPES:
            values = {cell: value for cell, value in values.items() if cell in self._footprint}
            evidence["mask_pixel_count"] = len(self._footprint)
        if self._domain == "air_pollution":
            evidence["classification_contract"] = "train_only_s5p_pixel_quartiles_v1"
        intervals: dict[str, Any] = quartile_classes(self._classified)
        if self._domain in _CLASSES:
            names, limits = _CLASSES[self._domain]
            intervals = dict(zip(names.split(), pairwise(limits), strict=True))
        best, most = "", -1
        for name, (low, high) in intervals.items():
            cells = {cell for cell, value in values.items() if low <= value < high}
            mean = round(statistics.fmean(values[cell] for cell in cells), 6) if cells else None
            area = round(self._hectares(cells), 3)
            evidence["by_class"][name] = {"area_ha": area, "pixel_count": len(cells), "mean_value": mean}
            if len(cells) > most:
                best, most = name, len(cells)
        return {"class": best, "dominant_fraction": round(most / len(values), 6)}, evidence

    def agreement(self) -> Parts:
        if self._domain == "air_pollution":
            return self._intensity()
        areas = {name: self._hectares(self._mask(name)) for name in self._compared}
        delta, iou, same, kappa = {}, {}, {}, {}
        for one, other in combinations(self._compared, 2):
            pair, shared = f"{_label(one)}__{_label(other)}", self._values[one].keys() & self._values[other].keys()
            a, b, n = self._mask(one) & shared, self._mask(other) & shared, len(shared)
            delta[pair] = round(200 * abs(areas[one] - areas[other]) / (areas[one] + areas[other]), 3)
            iou[pair], same[pair] = len(a & b) / len(a | b), 1 - len(a ^ b) / n
            kappa[pair] = 1 - n * len(a ^ b) / (len(a) * (n - len(b)) + len(b) * (n - len(a)))
        if self._domain == "drought":
            middle = round(sorted(iou.values())[1], 6)
            limits = _rounded({name: quartiles(name)[0] for name in self._compared})
            evidence = {"pairwise_iou": _rounded(iou), "thresholds": limits, "minimum_iou": 0.3}
            return {**_verdict(middle >= 0.3), "median_pairwise_iou": middle}, evidence
        middle = sorted(delta.values())[1]
        score = {"agreement_score_0_100": round(max(0.0, 100 - middle), 6)}
        medians = {"median_area_ha": round(sorted(areas.values())[1], 3), "median_pct_delta": middle}
        return {**_verdict(middle <= _AREA_LIMITS[self._domain]), **medians, **score}, {
            **score,
            "per_source_area_ha": {_label(name): round(area, 3) for name, area in areas.items()},
            "pairwise_pct_delta": delta,
            "pairwise_iou": _rounded(iou),
            "pairwise_state_agreement": _rounded(same),
            "pairwise_categorical_kappa": _rounded(kappa),
        }

    def exposure(self) -> Parts:
        roads = self._domain in ("wildfire", "deforestation")
        categories = ["highways"] if roads else ["schools"] if self._domain == "drought" else ["hospitals", "schools"]
        found = {category: self._facilities(category) for category in categories}
        people = round(math.fsum(self._values["people"].get(cell, 0) for cell in self._footprint), 3)
        evidence: dict[str, Any] = {
            "footprint_area_ha": round(self._hectares(self._footprint), 3),
            "population_within_footprint": people,
            "critical_infrastructure": found,
        }
        if roads:
            evidence["distance_method"] = "local_azimuthal_equidistant_cell_center_v1"
            evidence["asset_geometry_contract"] = "cached_feature_representative_point_v1"
        match self._domain:
            case "wildfire":
                return {"highway_representatives_within_5km": found["highways"]["in_buffer"]}, evidence
            case "deforestation":
                distance = found["highways"]["nearest"]["distance_m"]
                status = "no_cached_highway_representative" if distance is None else "found"
                return {"availability_status": status, "nearest_highway_representative_distance_m": distance}, evidence
            case "drought":
                return {"schools_in_footprint": found["schools"]["in_footprint"]}, evidence
            case "urban_expansion":
                evidence["population_source"] = "generated"
            case _:
                evidence["threshold_contract"] = "train_only_s5p_pixel_q75_v1"
        return {"population_in_footprint": people}, evidence

    def _intensity(self) -> Parts:
        means, scores, states = {}, {}, {}
        for name in self._compared:
            means[_label(name)] = mean = statistics.fmean(self._values[name].values())
            scores[_label(name)] = z = (mean - SCALES[name][0]) / SCALES[name][1]
            states[_label(name)] = ("" if abs(z) <= 0.5 else "above_" if z > 0 else "below_") + "training_typical"
        alike = 4 - len(set(states.values()))
        return {**_verdict(alike == 3), "agreement_fraction": round(alike / 3, 6)}, {
            "source_spatial_means": {label: round(round(mean, 9), 6) for label, mean in means.items()},
            "source_train_z_scores": _rounded(scores),
            "source_intensity_states": states,
        }

    def _facilities(self, category: str) -> dict[str, Any]:
        centres = [self._in_plane(*self._at(cell, 0.5, 0.5)) for cell in self._footprint]
        boxes = [(*self._at(cell, 0, 0), *self._at(cell, 1, 1)) for cell in self._footprint]
        places = [place[1:] for place in self._scene.places if place[0] == category and centres]
        points = {name: self._in_plane(lon, lat) for name, lon, lat in places}
        distances = {name: min(abs(point - centre) for centre in centres) for name, point in points.items()}
        nearest = min(distances, key=distances.__getitem__, default=None)
        return {
            "in_footprint": sum(w <= lon < e and s < lat <= n for _, lon, lat in places for w, n, e, s in boxes),
            "in_buffer": sum(distance <= 5000 for distance in distances.values()),
            "nearest": {"name": nearest, "distance_m": round(distances[nearest], 3) if nearest else None},
        }

    def _in_plane(self, lon: float, lat: float) -> complex:
        """The azimuthal equidistant projection, from its definition: true bearing and distance from the middle."""
        bearing, _, distance = _EARTH.inv(*self._at(0, self._size / 2, self._size / 2), lon, lat)
        return distance * complex(math.sin(math.radians(bearing)), math.cos(math.radians(bearing)))

    def _at(self, cell: int, across: float, down: float) -> tuple[float, float]:
        grid, (row, column) = self._scene.transform, divmod(cell, self._size)
        return grid.c + grid.a * (column + across), grid.f + grid.e * (row + down)

    def _mask(self, name: str) -> set[int]:
        if name in SCALES:
            limit = float(np.float32(quartiles(name)[0]))
            return {cell for cell, value in self._values[name].items() if value < limit}
        return {cell for cell, value in self._values[name].items() if value}

    def _hectares(self, cells: set[int]) -> float:
        return math.fsum(self._cell_m2[cell] for cell in cells) / 10_000


def _label(name: str) -> str:
    return name.split("__")[0]


def _rounded(figures: dict[str, float]) -> dict[str, float]:
    return {key: round(value, 6) for key, value in figures.items()}


def _verdict(agree: bool) -> dict[str, Any]:
    return {"agree": agree, "verdict": "sources_agree" if agree else "sources_disagree"}
