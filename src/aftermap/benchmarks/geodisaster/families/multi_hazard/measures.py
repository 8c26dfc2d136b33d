"""Figures of one layer: its footprint, its distribution and classes, and the NDVI anomaly."""

import csv
from collections.abc import Sequence

import numpy as np

from aftermap.benchmarks.geodisaster.calls import Result
from aftermap.benchmarks.geodisaster.families.multi_hazard.domains import Intervals
from aftermap.benchmarks.geodisaster.families.multi_hazard.sample import Layer, Mask, Sample
from aftermap.benchmarks.geodisaster.handles import Refusal

_AREA_METHOD = "grid_aware_wgs84_ellipsoidal_or_projected_affine_v1"
_BASELINE = "baselines/modis_ndvi_anomaly.csv"
_NEGATIVE_ANOMALIES = ((-2.5, "extreme_negative"), (-1.5, "severe_negative"), (-0.75, "mild_negative"))


def primary_footprint(sample: Sample) -> Result:
    layer = sample.layer(sample.domain.footprint)
    layer.require_binary()
    footprint = {
        "handle": layer.name,
        "area_ha": round(layer.hectares(layer.mask), 3),
        "units": "ha",
        "pixel_count": int(layer.mask.sum()),
        "valid_pixel_count": int(layer.valid.sum()),
        "area_method": _AREA_METHOD,
        "mask_contract": "finite_binary_primary_footprint_v1",
    }
    return {"aoi_id": sample.aoi_id, "region": "aoi", "primary_footprint": footprint}


def impact_footprint(sample: Sample) -> Result:
    layer = sample.layer(sample.domain.footprint)
    footprint = {
        "handle": layer.name,
        "area_ha": round(layer.hectares(layer.mask), 3),
        "pixel_count": int(layer.mask.sum()),
        "area_method": _AREA_METHOD,
    }
    return {"aoi_id": sample.aoi_id, "hazard": sample.domain.name, "impact_footprint": footprint}


def pollution_peak(sample: Sample) -> Result:
    layer = sample.layer(sample.domain.classified)
    result = _statistics(sample, layer, layer.valid, None, (50, 95, 99))
    return {**result, "peak_no2": result["max"], "p95_no2": result["percentiles"]["p95"]}


def dominant_class(sample: Sample) -> Result:
    domain = sample.domain
    layer = sample.layer(domain.classified)
    footprint, counted = None, layer.valid
    if domain.footprint_scope:
        footprint = sample.layer(domain.footprint)
        footprint.require_grid_of(layer)
        counted = counted & footprint.mask
    result = _statistics(sample, layer, counted, footprint, (5, 50, 95))
    by_class = _by_class(layer, counted, domain.intervals or _fitted_intervals(sample))
    counts = {name: figures["pixel_count"] for name, figures in by_class.items()}
    if sum(counts.values()) != result["n_valid_pixels"]:
        raise Refusal(f"the classes of {layer.name} hold {sum(counts.values())} of {result['n_valid_pixels']} cells")
    # By cells and not by area, as published.
    dominant = max(counts, key=counts.__getitem__)
    air = domain.name == "air_pollution"
    return {
        **result,
        "by_class": by_class,
        "dominant_class": dominant,
        "dominant_fraction": round(counts[dominant] / result["n_valid_pixels"], 6),
        "classification_contract": "train_only_s5p_pixel_quartiles_v1" if air else "complete_half_open_intervals_v1",
        "tie_break_rule": "first class in declared interval order",
    }


def ndvi_anomaly(sample: Sample) -> Result:
    layer = sample.layer("modis_ndvi__target")
    values = layer.finite_values()
    if np.abs(values).max() > 1:
        raise Refusal(f"layer {layer.name} holds values outside -1 to 1")
    target_date, dates, baseline = _baseline(sample)
    target, mean, deviation = float(values.mean()), float(np.mean(baseline)), float(np.std(baseline, ddof=1))
    if min(baseline) == max(baseline):
        raise Refusal(f"{_BASELINE}: the baseline does not vary, so there is no z-score")
    z = (target - mean) / deviation
    otherwise = "positive" if z >= 1.5 else "normal"
    return {
        "aoi_id": sample.aoi_id,
        "modality": "modis_ndvi_anomaly",
        "target_handle": layer.name,
        "target_date": target_date,
        "target_value": round(target, 6),
        "target_valid_pixel_count": values.size,
        "target_source": layer.sidecar.get("source"),
        "baseline_mean": round(mean, 6),
        "baseline_std": round(deviation, 6),
        "baseline_years_used": len({date[:4] for date in dates}),
        "n_baseline_observations": len(baseline),
        "z_score": round(z, 6),
        "anomaly_class": next((name for limit, name in _NEGATIVE_ANOMALIES if z <= limit), otherwise),
        "method": "z_score",
        "target_statistic": "finite_aoi_pixel_mean",
    }


def _baseline(sample: Sample) -> tuple[str, list[str], list[float]]:
    """The target's date, and the dates and values of the other rows."""
    path = sample.path(_BASELINE)
    targets, dates, values = [], [], []
    try:
        for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines(), restval=""):
            if row["is_target"].strip().lower() == "true":
                targets.append(row["date"])
            else:
                dates.append(row["date"])
                values.append(float(row["value"]))
    except (OSError, KeyError, ValueError, csv.Error) as error:
        raise Refusal(f"{_BASELINE} needs the columns date, value and is_target, with numbers: {error}") from error
    if len(targets) != 1 or len(values) < 2 or not np.isfinite(values).all():
        raise Refusal(f"{_BASELINE} needs one target row and at least two others, all with finite values")
    return targets[0], dates, values


def _statistics(sample: Sample, layer: Layer, counted: Mask, footprint: Layer | None, ranks: Sequence[int]) -> Result:
    values = layer.values[counted].astype(np.float64)
    if not values.size:
        raise Refusal(f"layer {layer.name} has no valid cell" + (f" inside {footprint.name}" if footprint else ""))
    summaries = {"mean": values.mean(), "median": np.median(values), "std": values.std()}
    summaries |= {"min": values.min(), "max": values.max()}
    percentiles = zip(ranks, np.percentile(values, ranks), strict=True)
    return {
        "handle": layer.name,
        "aoi_id": sample.aoi_id,
        "modality": layer.sidecar.get("modality"),
        "units": layer.sidecar.get("units"),
        "n_valid_pixels": values.size,
        # Cells outside the footprint count as missing too, as published.
        "nan_pct": 100 * (1 - values.size / counted.size),
        **{key: round(float(value), 6) for key, value in summaries.items()},
        "percentiles": {f"p{rank:02}": round(float(value), 6) for rank, value in percentiles},
        "mask_applied": footprint.name if footprint else None,
        "mask_pixel_count": int(footprint.mask.sum()) if footprint else None,
        "analysis_scope": sample.domain.footprint_scope or "whole_aoi",
        "pixel_area_m2": round(float(layer.cell_ha.mean()) * 10_000, 3),
    }


def _fitted_intervals(sample: Sample) -> Intervals:
    key = sample.domain.intervals_key
    names = sample.fitted(key)
    if not isinstance(names, dict):
        raise Refusal(f"{sample.domain.normalization}: {key} must give each class its limits")
    return {name: sample.fitted_pair(key, name) for name in names}


def _by_class(layer: Layer, counted: Mask, intervals: Intervals) -> dict[str, Result]:
    values = layer.values.astype(np.float64)
    classes = {}
    for name, (low, high) in intervals.items():
        # A pair stored high limit first is closed at that limit.
        inside = (values >= low) & (values < high) if low < high else (values > high) & (values <= low)
        cells = counted & inside
        classes[name] = {
            "area_ha": round(layer.hectares(cells), 3),
            "pixel_count": int(cells.sum()),
            "mean_value": round(float(values[cells].mean()), 6) if cells.any() else None,
        }
    return classes
