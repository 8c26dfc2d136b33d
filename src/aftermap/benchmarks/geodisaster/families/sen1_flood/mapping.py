"""MapFlood and ExtractObjects: the mask, and its patches as files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from pydantic_core import to_json
from rasterio.features import shapes

from aftermap.benchmarks.geodisaster.calls import Call, Result, handles
from aftermap.benchmarks.geodisaster.families.sen1_flood.masks import (
    METHOD,
    SAR_NAMES,
    Prediction,
    declared_path,
    predict,
)
from aftermap.benchmarks.geodisaster.families.sen1_flood.reports import figures_of
from aftermap.benchmarks.geodisaster.handles import Card, Refusal
from aftermap.core.files import hash_file, write_text

_PROVENANCE = "Thresholded in this episode from the declared Sentinel-1 backscatter; no label was read."
_MASK_SUMMARY = """chip_id method computed_flood_pixel_count computed_valid_pixel_count computed_flood_percentage
    computed_flood_area_m2 computed_flood_area_km2 component_count polygon_count largest_component_area_m2
    largest_component_centroid concentration_score top_3_grid_cells"""
_OBJECT_SUMMARY = """component_count polygon_count largest_component_area_m2 largest_component_centroid
    largest_component_pixel_count computed_flood_area_m2 computed_flood_percentage top_3_grid_cells
    largest_component_bbox prediction_provenance"""
# By the prepared scene, so that a mask is computed once and goes with its episode.
_MAPPED: WeakKeyDictionary[Card, tuple[Prediction, Result]] = WeakKeyDictionary()


def mapped(call: Call) -> tuple[Prediction, Result]:
    """The mask and its report. Every tool of the family starts here, so none needs MapFlood before it."""
    source = declared_path(call, SAR_NAMES)
    if source is None:
        raise Refusal("no Sentinel-1 raster is declared in this lineage and present.", "missing_dependency")
    path, scene = call.files.open(source), call.work.prepared or call.work
    if scene not in _MAPPED:
        prediction, target = predict(path), call.files.artifact("sentinel1_predicted_flood_mask.tif")
        prediction.write(target, prediction.flood.astype(np.uint8), 255)
        report = {"chip_id": call.task.sample_id, "method": METHOD, **figures_of(prediction)}
        report |= {"mask_path": str(target), "prediction_mask_path": str(target), "prediction_source_path": source}
        _MAPPED[scene] = prediction, report | {"prediction_provenance": _PROVENANCE}
    return _MAPPED[scene]


def members(report: Mapping[str, Any], keys: str) -> Result:
    return {key: report[key] for key in keys.split()}


def require_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise Refusal(f"unsupported {name} {value!r} for a Sentinel-1 task; use {', '.join(choices)}.", "invalid_enum")


@handles("MapFlood", "sen1_flood")
def map_flood(call: Call) -> Result:
    require_choice("method", call.args.get("method"), (METHOD,))
    report = mapped(call)[1]
    return {
        "requested_method": METHOD,
        "method": METHOD,
        "mask_source": "generated_from_declared_sentinel1",
        "prediction_mask_generated": True,
        "mask_report": report,
        "mask_summary": members(report, _MASK_SUMMARY),
    }


@handles("ExtractObjects", "sen1_flood")
def extract_objects(call: Call) -> Result:
    target = call.args.get("target")
    require_choice("target", target, ("flood_components", "flood_polygons"))
    prediction, report = mapped(call)
    count, as_polygons = report["component_count"], target == "flood_polygons"
    if not count:
        # A published slip: it takes a count of zero for a missing one.
        raise Refusal("the flood mask has no components to extract.")
    path, kind, validation = (_write_polygons if as_polygons else _write_labels)(call, prediction, count)
    return {
        "target": target,
        **members(report, _OBJECT_SUMMARY),
        "object_artifact_path": str(path),
        "object_artifact_kind": kind,
        "object_artifact_sha256": hash_file(path),
        "object_artifact_bytes": path.stat().st_size,
        "object_count": count,
        "polygon_geometry_generated": as_polygons,
        "component_raster_generated": not as_polygons,
        "object_validation": {"connectivity": 8, **validation},
    }


def _write_labels(call: Call, prediction: Prediction, count: int) -> tuple[Path, str, Result]:
    path = call.files.artifact("sentinel1_connected_components.tif")
    prediction.write(path, prediction.labels.astype(np.int32), -1)
    counts = {"reported_component_count": count, "extracted_component_count": int(prediction.labels.max())}
    return path, "connected_component_label_raster", counts | {"background_value": 0, "nodata_value": -1}


def _write_polygons(call: Call, prediction: Prediction, count: int) -> tuple[Path, str, Result]:
    features = [
        {"type": "Feature", "properties": {"value": 1, "component_id": int(label)}, "geometry": outline}
        for outline, label in shapes(prediction.labels, prediction.flood, 8, prediction.transform)
    ]
    if len(features) != count:
        raise Refusal(f"{len(features)} polygons were traced from {count} components.")
    crs = prediction.crs.to_string() if prediction.crs else None
    stated = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    path = call.files.artifact("sentinel1_flood_polygons.geojson")
    write_text(path, to_json({"type": "FeatureCollection", **stated, "features": features}).decode())
    counts = {"reported_polygon_count": count, "extracted_polygon_count": len(features)}
    return (
        path,
        "flood_polygon_feature_collection",
        {**counts, "geometry_type": "GeoJSON FeatureCollection", "crs": crs},
    )
