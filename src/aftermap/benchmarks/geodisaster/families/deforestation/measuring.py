"""The tools that read a sample's rasters."""

import re

from aftermap.benchmarks.geodisaster.calls import Call, Result, handles
from aftermap.benchmarks.geodisaster.families.deforestation import hansen, rules
from aftermap.benchmarks.geodisaster.families.deforestation.arguments import (
    SIGNALS,
    WINDOWS,
    argument,
    first_year,
    flags_set,
    one_of,
    predecessor,
    stated_event_year,
)
from aftermap.benchmarks.geodisaster.families.deforestation.optical import Optical
from aftermap.benchmarks.geodisaster.families.deforestation.radar import radar_change
from aftermap.benchmarks.geodisaster.families.deforestation.sources import Sources
from aftermap.benchmarks.geodisaster.handles import Refusal

_BY_YEAR_CONTRACT = "hansen_grid_area_by_year_v1"


def _canopy_stats(sources: Sources) -> Result:
    mean, cells = hansen.canopy(sources)
    return {
        "treecover2000_mean_pct": mean,
        "canopy_class": rules.canopy_class(mean),
        "valid_pixel_count": cells.size,
        "measurement_contract": "hansen_aoi_mean_canopy_v1",
    }


def _history_stats(sources: Sources) -> Result:
    hectares, valid = hansen.loss_by_year(sources, checked=True)
    return {
        "loss_year_histogram_ha": hectares,
        "valid_pixel_count": valid,
        "analysis_window": {"start_year": hansen.FIRST_YEAR, "end_year": hansen.LAST_YEAR},
        "measurement_contract": _BY_YEAR_CONTRACT,
    }


def _radar_stats(sources: Sources) -> Result:
    sar = radar_change(sources)
    return {
        **rules.finite(sar_vh_delta_db=sar["polarizations"]["VH"]["delta_db"]),
        "measurement_contract": "declared_s1_vh_delta_v1",
        "temporal_metadata_source": sar["temporal_metadata_source"],
    }


# Each flag, with the group flag that the result echoes beside it.
_METRICS = {
    "treecover_mean_pct": ("canopy_cover", _canopy_stats),
    "loss_area_ha_by_year": ("forest_loss_history", _history_stats),
    "vh_delta_db": ("sar_change", _radar_stats),
}


@handles("ComputeStats", "deforestation")
def compute_stats(call: Call) -> Result:
    one_of("region", call.args.get("region") or "aoi", "aoi")
    metrics = call.args.get("metrics") or {}
    for name, flag in metrics.items():
        one_of("a metric", name, *_METRICS)
        one_of(f"metrics.{name}", flag, True, False)
    if not any(flags_set(metrics).values()):
        raise Refusal(f"metrics must set one of {', '.join(_METRICS)}.", "missing_required_argument")
    result: Result = {"metrics": dict(metrics)}
    for name, (group, measure) in _METRICS.items():
        if metrics.get(name):
            result["metrics"][group] = True
            result |= measure(Sources(call.work, call.files))
    return result


def _patches(sources: Sources, year: int) -> Result:
    report = hansen.event_report(sources, year)
    loss = report["loss_event_year"]
    copied = "area_m2 component_count largest_patch_pixels mask_path measurement_method fallback_used crs shape"
    return {
        "event_year": year,
        "mask_kind": loss["mask_kind"],
        "pixel_count": loss["loss_pixel_count"],
        "total_area_ha": loss["area_ha"],
        **{key: loss[key] for key in copied.split()},
        "generated_quality_report": report,
    }


@handles("ExtractObjects", "deforestation")
def extract_objects(call: Call) -> Result:
    target, filters = argument(call, "target", "forest_loss_patches"), call.args.get("filters") or {}
    if "event_year" not in filters:
        raise Refusal("filters must give event_year.", "missing_required_argument")
    if len(filters) > 1 or not re.fullmatch(r"20\d\d", str(filters["event_year"])):
        raise Refusal("filters must hold only event_year, a year such as 2019.", "invalid_enum")
    year, asked = int(filters["event_year"]), first_year(call.task.question)
    if asked not in (None, year):
        raise Refusal(f"event_year is {year}, but the question names {asked}.")
    return {"target": target, **_patches(Sources(call.work, call.files), year)}


@handles("MeasureArea", "deforestation")
def measure_area(call: Call) -> Result:
    target, unit = argument(call, "target", "forest_loss"), argument(call, "unit", "hectares")
    sources, objects = Sources(call.work, call.files), call.work.result or {}
    loss = _patches(sources, stated_event_year(call.task.question) or hansen.declared_year(sources))
    summarised = ("target", "component_count", "largest_patch_pixels")
    return {
        "target": target,
        "unit": unit,
        "area": loss["total_area_ha"],
        "area_ha": loss["total_area_ha"],
        "area_m2": loss["area_m2"],
        "source": loss,
        "input_object_summary": {key: objects[key] for key in summarised} if "component_count" in objects else None,
    }


@handles("CompareSources", "deforestation")
def compare_sources(call: Call) -> Result:
    compare = dict(call.args.get("compare") or {})
    criterion = one_of("compare.criterion", compare.get("criterion"), *SIGNALS)
    one_of("compare.signals", compare.get("signals"), SIGNALS[criterion])
    sources = Sources(call.work, call.files)
    if criterion == "concordance":
        return {"compare": compare, **_concordance(sources)}
    optical, forest = Optical(sources).over_loss(), hansen.summary(sources)
    if criterion == "validation":
        return {"compare": compare, "optical": optical, "hansen": forest, "classification_rules": []}
    measured = {"optical": optical, "sar": radar_change(sources), "hansen": forest}
    cause = rules.classify_cause(rules.signals_of(measured))
    return {"compare": compare, **measured, "classification": cause, "classification_rules": cause["rules_fired"]}


def _concordance(sources: Sources) -> Result:
    optical, sar = Optical(sources).over_aoi(), radar_change(sources)
    evidence = rules.finite(
        ndvi_drop=optical["NDVI"]["drop"],
        nbr_drop=optical["NBR"]["drop"],
        vh_delta_db=sar["polarizations"]["VH"]["delta_db"],
    )
    return {
        "optical": optical,
        "sar": sar,
        "concordance": rules.concordance(evidence["ndvi_drop"], evidence["vh_delta_db"]),
        "evidence": evidence,
        "thresholds": dict(rules.CONCORDANCE_THRESHOLDS),
    }


@handles("DetectChange", "deforestation")
def detect_change(call: Call) -> Result:
    change = argument(call, "change", *WINDOWS)
    window = argument(call, "window", WINDOWS[change])
    if change == "largest_loss_year":
        return {"change": change, "window": window, **_largest_loss_year(call)}
    sources = Sources(call.work, call.files)
    optical = Optical(sources)
    measured = {"optical": optical.over_loss(), "sar": radar_change(sources), "hansen": hansen.summary(sources)}
    signals = rules.signals_of(measured)
    interval = rules.clearing_interval(optical.over_aoi(), signals.hansen_loss_area_ha)
    selected = interval["selected_window_evidence"]
    evidence = signals.headline | {
        "selected_window_ndvi_drop": selected["ndvi_drop"],
        "selected_window_nbr_drop": selected["nbr_drop"],
        "composite_drop_score": selected["composite_drop_score"],
    }
    return {**interval, "change": change, "evidence": evidence}


def _largest_loss_year(call: Call) -> Result:
    hectares = predecessor(call, "ComputeStats", "metrics", {"loss_area_ha_by_year": True})["loss_year_histogram_ha"]
    year = max(sorted(hectares), key=hectares.get, default=None)
    return {
        "year": int(year) if year else "no_loss",
        "loss_ha": hectares.get(year, 0.0),
        "loss_area_ha_by_year": hectares,
        "tie_break_rule": "earliest_year",
        "measurement_contract": _BY_YEAR_CONTRACT,
    }
