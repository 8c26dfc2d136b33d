"""What the masks of a trajectory show, and how that changes with time."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from aftermap.benchmarks.dora.tools.declaring import Result, dora_tool
from aftermap.benchmarks.dora.tools.naming import stem
from aftermap.benchmarks.dora.tools.raster_files import Cells, read_image
from aftermap.benchmarks.dora.tools.space import MissingFileError, Space
from aftermap.core.errors import InputError
from aftermap.spatial.runs import Runs

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")
_TIMESTAMP = re.compile(r"t\d+")
_IN_TIMELINE = ("nonzero_pixel_count", "nonzero_area_m2", "source_tool", "dominant_region", "connected_components")


@dora_tool(
    "report.extract_evidence",
    "model",
    "total_evidence_items evidence_items tool_rollup timeline peak_timestamp trend errors",
)
def extract_evidence(
    space: Space,
    trajectory: list[dict[str, Any]],
    pixel_size_m: float | None = None,
    include_empty_masks: bool = False,
    target_classes: list[int] | None = None,
) -> Result:
    """Describe every mask named in earlier steps ({call, args, obs}) or loop records: its area, regions, position
    and classes. Masks of several dates (t1, t2, ...) also give a timeline, its peak and its trend."""
    targets = sorted({int(value) for value in target_classes or ()} - {0}) or None
    items, errors, dated = [], [], {}
    for index, step in enumerate(trajectory):
        observation = step["obs"] if step.get("obs") and isinstance(step["obs"], dict) else step.get("last_obs")
        top = observation if isinstance(observation, dict) else {}
        classes = top["classes"] if isinstance(top.get("classes"), dict) else {}
        labels = {str(value): str(label) for value, label in classes.items()}
        for key, path in _masks_in(observation):
            try:
                described = _describe(read_image(space, path), targets, labels, pixel_size_m)
            except InputError as error:
                cause = "file_not_found" if isinstance(error, MissingFileError) else str(error)
                errors.append({"step_index": str(index), "source_key": key, "path": path, "error": cause})
                continue
            if described["nonzero_pixel_count"] or include_empty_masks:
                tool = str(top.get("tool") or step.get("call") or step.get("tool") or f"step_{index}")
                items.append(
                    {"mask_path": path, **described, "step_index": index, "source_tool": tool, "source_key": key}
                )
                if timestamp := _timestamp(key, step):
                    dated[timestamp] = items[-1]
    return {
        "total_evidence_items": len(items),
        "evidence_items": items,
        "tool_rollup": _rollup(items, has_area=pixel_size_m is not None),
        **_course(dated),
        "errors": errors,
    }


def _masks_in(value: Any, route: str = "", *, are_masks: bool = False) -> Iterator[tuple[str, str]]:
    if isinstance(value, list):
        for index, each in enumerate(value):
            yield from _masks_in(each, f"{route}[{index}]")
    elif isinstance(value, dict):
        for key, each in value.items():
            here = f"{route}.{key}" if route else str(key)
            if not isinstance(each, str):
                yield from _masks_in(each, here, are_masks=key == "mask_paths")
            elif (are_masks or key in ("mask_path", "output_mask_path")) and each.lower().endswith(_IMAGE_SUFFIXES):
                yield here, each


def _describe(pixels: Cells, targets: list[int] | None, labels: dict[str, str], pixel_size_m: float | None) -> Result:
    channel = pixels if pixels.ndim == 2 else pixels[..., 0]
    runs = Runs.of(channel)
    runs = runs.where(np.isin(runs.value, targets) if targets else (runs.value != 0) & np.isfinite(runs.value))
    count = int(runs.length.sum())
    values, owner = np.unique(runs.value.astype(np.int64), return_inverse=True)
    statistics: dict[str, Result] = {}
    for value, size in zip(map(str, values), map(int, np.bincount(owner, runs.length)), strict=True):
        area = {} if pixel_size_m is None else {"area_m2": size * float(pixel_size_m) ** 2}
        statistics[value] = {"pixel_count": size, "label": labels.get(value, value), **area}
    return {
        "shape": channel.shape,
        "target_classes": targets,
        "nonzero_pixel_count": count,
        "nonzero_area_m2": None if pixel_size_m is None else count * float(pixel_size_m) ** 2,
        "connected_components": runs.count_regions(),
        **(_position(runs, count, channel.shape) if count else dict.fromkeys(("bbox", "centroid", "dominant_region"))),
        "classes": labels,
        "class_statistics": statistics,
    }


def _position(runs: Runs, count: int, shape: tuple[int, ...]) -> Result:
    row = int((runs.row * runs.length).sum()) / count
    col = int(((runs.start + runs.stop - 1) * runs.length).sum()) / (2 * count)
    rows = {"row_min": runs.row[0], "row_max": runs.row[-1]}
    return {
        "bbox": {**rows, "col_min": runs.start.min(), "col_max": runs.stop.max() - 1},
        "centroid": {"row": row, "col": col},
        "dominant_region": ("north" if row < shape[0] / 2 else "south") + ("west" if col < shape[1] / 2 else "east"),
    }


def _timestamp(key: str, step: dict[str, Any]) -> str | None:
    if parts := [part for part in key.split(".") if _TIMESTAMP.fullmatch(part)]:
        return parts[-1]
    item = step.get("item")
    if not isinstance(item, dict):
        return None
    if _TIMESTAMP.fullmatch(str(item.get("timestamp"))):
        return item["timestamp"]
    for name in ("post_image_path", "image_path", "mask_path"):
        if isinstance(item.get(name), str) and (found := re.search(r"_(t\d+)(?=[_.]|$)", stem(item[name]))):
            return found[1]
    return None


def _rollup(items: list[Result], *, has_area: bool) -> Result:
    by_tool: dict[str, list[Result]] = {}
    for item in items:
        by_tool.setdefault(item["source_tool"], []).append(item)
    return {
        tool: {
            "mask_count": len(own),
            "total_nonzero_pixels": sum(item["nonzero_pixel_count"] for item in own),
            "total_nonzero_area_m2": sum(item["nonzero_area_m2"] for item in own) if has_area else None,
            "dominant_regions": [item["dominant_region"] for item in own if item["dominant_region"]],
        }
        for tool, own in by_tool.items()
    }


def _course(dated: dict[str, Result]) -> Result:
    if not dated:
        return dict.fromkeys(("timeline", "peak_timestamp", "trend"))
    times = sorted(dated, key=lambda time: int(time[1:]))
    counts = [dated[time]["nonzero_pixel_count"] for time in times]
    peak = counts.index(max(counts))
    trends = {
        "single_timestamp": len(times) == 1,
        "expanding_or_non_decreasing": all(before <= after for before, after in pairwise(counts)),
        "shrinking_or_non_increasing": all(before >= after for before, after in pairwise(counts)),
        "expand_then_recede": 0 < peak < len(times) - 1,
    }
    return {
        "timeline": [{"timestamp": time, **{key: dated[time][key] for key in _IN_TIMELINE}} for time in times],
        "peak_timestamp": times[peak],
        "trend": next((name for name, holds in trends.items() if holds), "mixed"),
    }
