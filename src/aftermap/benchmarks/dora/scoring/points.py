"""Places in an answer: a point in one field, or split over two."""

import math
from collections.abc import Mapping
from typing import Any

from aftermap.benchmarks.dora.scoring.comparing import number

GEOGRAPHIC, PIXEL = "point_haversine", "point_pixel"
RADIUS_PX = 20
_EARTH_RADIUS_M = 6_371_000
_DEGREE_M = 111_320
_SUFFIXES = {GEOGRAPHIC: {"latitude": 0, "lat": 0, "longitude": 1, "lon": 1}, PIXEL: {"row": 0, "col": 1}}
_SCORE_NAMES = {GEOGRAPHIC: "point_geo", PIXEL: "point_px"}
_KEY_PAIRS = {
    GEOGRAPHIC: (("latitude", "longitude"), ("lat", "lon"), ("lat", "lng"), ("y", "x")),
    PIXEL: (("pixel_row", "pixel_col"), ("row", "col"), ("r", "c"), ("y", "x")),
}
_Point = tuple[float, float]


def radius_m(sample: Mapping[str, Any]) -> float:
    """Twenty pixels of the sample's first image that states a size."""
    inputs = sample.get("input_data")
    if not isinstance(inputs, dict):
        return RADIUS_PX
    phases = inputs.get("temporal_images")
    images = [inputs.get("pre_image"), inputs.get("post_image"), *(phases.values() if isinstance(phases, dict) else ())]
    sizes = (number(image.get("pixel_size_m")) for image in images if isinstance(image, dict))
    return RADIUS_PX * (next((size for size in sizes if size is not None), None) or 1.0)


def is_half(name: str, kind: str) -> bool:
    return "_" in name and name.rpartition("_")[2] in _SUFFIXES.get(kind, ())


def split_points(spec: Mapping[str, str]) -> dict[str, tuple[str, list[str]]]:
    """For each complete pair of fields, the name of its score, its kind and the two fields."""
    bases: dict[str, tuple[str, dict[int, str]]] = {}
    for name, kind in spec.items():
        if is_half(name, kind):
            base, _, suffix = name.rpartition("_")
            first_kind, halves = bases.setdefault(base, (kind, {}))
            if kind == first_kind:
                halves[_SUFFIXES[kind][suffix]] = name
    return {
        f"{base}__{_SCORE_NAMES[kind]}": (kind, [halves[0], halves[1]])
        for base, (kind, halves) in bases.items()
        if len(halves) == 2
    }


def point_in(value: Any, kind: str) -> _Point | None:
    pairs = [[value.get(key) for key in keys] for keys in _KEY_PAIRS[kind]] if isinstance(value, dict) else [value]
    for pair in pairs:
        if isinstance(pair, list) and len(pair) == 2:
            first, second = map(number, pair)
            if first is not None and second is not None:
                return first, second
    return None


def are_near(predicted: _Point | None, gold: _Point | None, kind: str, radius: float) -> bool:
    if predicted is None or gold is None or not all(map(math.isfinite, (*predicted, *gold))):
        return False
    if kind == PIXEL:
        return math.dist(predicted, gold) <= RADIUS_PX
    (lat_p, lon_p), (lat_g, lon_g) = map(math.radians, predicted), map(math.radians, gold)
    half = math.sin((lat_g - lat_p) / 2) ** 2 + math.cos(lat_p) * math.cos(lat_g) * math.sin((lon_g - lon_p) / 2) ** 2
    return 2 * _EARTH_RADIUS_M * math.asin(math.sqrt(min(max(half, 0.0), 1.0))) <= radius


def names_degrees(name: str) -> bool:
    return name.lower().rpartition("_")[2] in ("lat", "latitude", "lon", "lng", "longitude")


def degrees_are_near(predicted: float, gold: float, radius: float) -> bool:
    """One coordinate alone, so a degree of longitude counts as long as one of latitude."""
    return abs(predicted - gold) <= radius / _DEGREE_M
