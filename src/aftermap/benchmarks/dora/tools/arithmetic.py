"""`calc.*` and `logi.truck_trips`. Numbers are cast here because calls in a loop are not coerced."""

import math

from aftermap.benchmarks.dora.tools.declaring import Result, dora_tool
from aftermap.benchmarks.dora.tools.quirks.arithmetic import quotient
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.core.errors import InputError


@dora_tool("calc.add", "calculate", "sum a b")
def add(space: Space, a: float, b: float) -> Result:
    """a + b."""
    a, b = float(a), float(b)
    return {"sum": a + b, "a": a, "b": b}


@dora_tool("calc.sub", "calculate", "difference a b")
def subtract(space: Space, a: float, b: float) -> Result:
    """a - b, with its sign."""
    a, b = float(a), float(b)
    return {"difference": a - b, "a": a, "b": b}


@dora_tool("calc.diff", "calculate", "diff a b")
def absolute_difference(space: Space, a: float, b: float) -> Result:
    """The absolute value of a - b."""
    a, b = float(a), float(b)
    return {"diff": abs(a - b), "a": a, "b": b}


@dora_tool("calc.mul", "calculate", "product a b")
def multiply(space: Space, a: float, b: float) -> Result:
    """a times b."""
    a, b = float(a), float(b)
    return {"product": a * b, "a": a, "b": b}


@dora_tool("calc.div", "calculate", "ratio a b")
def divide(space: Space, a: float, b: float) -> Result:
    """a / b. Gives 0 when b is 0."""
    a, b = float(a), float(b)
    return {"ratio": quotient(a, b), "a": a, "b": b}


@dora_tool("calc.greater_than", "calculate", "value result a b")
def greater_than(space: Space, a: float, b: float) -> Result:
    """Whether a > b: `result` is a boolean, `value` 1 or 0."""
    a, b = float(a), float(b)
    return {"value": int(a > b), "result": a > b, "a": a, "b": b}


@dora_tool("calc.volume", "calculate", "volume_m3 area_m2 depth_m")
def volume(space: Space, area_m2: float, depth_m: float) -> Result:
    """Area times depth, such as the volume of debris or water."""
    area_m2, depth_m = float(area_m2), float(depth_m)
    return {"volume_m3": area_m2 * depth_m, "area_m2": area_m2, "depth_m": depth_m}


@dora_tool("calc.point_distance", "calculate", "point_a point_b pixel_size_m distance_px distance_m")
def point_distance(space: Space, point_a: list[float], point_b: list[float], pixel_size_m: float = 1.0) -> Result:
    """The straight distance between two [row, col] pixels. Give `pixel_size_m`, or `distance_m` is in pixels too."""
    for name, point in (("point_a", point_a), ("point_b", point_b)):
        if not isinstance(point, list) or len(point) != 2:
            raise InputError(f"{name} must be [row, col], not {point!r}.")
    start, end, size = [float(each) for each in point_a], [float(each) for each in point_b], float(pixel_size_m)
    pixels = math.dist(start, end)
    return {"point_a": start, "point_b": end, "pixel_size_m": size, "distance_px": pixels, "distance_m": pixels * size}


@dora_tool("calc.weighted_sum", "calculate", "score normalized")
def weighted_sum(space: Space, values: list[float], weights: list[float], normalize: bool = False) -> Result:
    """The sum of each value times its weight. `normalize` first scales the weights to add up to 1."""
    if len(values) != len(weights):
        raise InputError(f"There are {len(values)} values but {len(weights)} weights.")
    scale = (sum(map(float, weights)) if normalize else 0.0) or 1.0
    products = (float(value) * (float(weight) / scale) for value, weight in zip(values, weights, strict=True))
    return {"score": sum(products, 0.0), "normalized": bool(normalize)}


@dora_tool("logi.truck_trips", "calculate", "trips_required volume_m3 capacity_m3")
def truck_trips(space: Space, volume_m3: float, capacity_m3: float) -> Result:
    """How many loads move a volume, rounded up. Gives 0 when the capacity is not positive."""
    volume_m3, capacity_m3 = float(volume_m3), float(capacity_m3)
    trips = math.ceil(quotient(volume_m3, max(capacity_m3, 0.0)))
    return {"trips_required": trips, "volume_m3": volume_m3, "capacity_m3": capacity_m3}
