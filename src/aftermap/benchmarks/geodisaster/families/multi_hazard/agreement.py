"""Whether three products tell the same story: by area, by overlap or by intensity."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from statistics import median

from aftermap.benchmarks.geodisaster.calls import Result
from aftermap.benchmarks.geodisaster.families.multi_hazard.sample import Layer, Mask, Sample
from aftermap.benchmarks.geodisaster.handles import Refusal

_PAIRWISE = ("pct_delta", "iou", "state_agreement", "categorical_kappa", "correlation", "correlation_details")


def area_agreement(sample: Sample) -> Result:
    """Totals alone decide, as published: maps that do not overlap can agree, and empty ones agree fully."""
    layers = _layers(sample)
    for layer in layers:
        layer.require_binary()
    figures = _mask_figures(sample, layers, [layer.mask for layer in layers])
    delta = figures["median_pct_delta"]
    return {
        **figures,
        **_verdict(delta <= sample.domain.thresholds["maximum_median_pct_delta"], min(max(100 - delta, 0.0), 100.0)),
        "metric": "area_agreement",
        "score_contract": "bounded_0_100_area_agreement_v1",
    }


def overlap_agreement(sample: Sample) -> Result:
    layers = _layers(sample)
    limits = {layer.name: sample.fitted_number("sources", layer.name, "pixel_q25") for layer in layers}
    # In the raster's precision: a cell that holds the quartile itself is not under it.
    masks = [layer.values < layer.values.dtype.type(limits[layer.name]) for layer in layers]
    figures = _mask_figures(sample, layers, masks)
    score, minimum = median(figures["pairwise_iou"].values()), sample.domain.thresholds["minimum_iou"]
    return {
        **figures,
        **_verdict(score >= minimum, score),
        "metric": "median_pairwise_iou",
        "score_contract": "iou",
        "median_pairwise_iou": score,
        "minimum_iou": minimum,
        "thresholds": limits,
        "threshold_fit_split": "train",
        "stress_mask_contract": sample.domain.thresholds["threshold_contract"],
    }


def intensity_agreement(sample: Sample) -> Result:
    layers = [sample.layer(name) for name in sample.domain.compared]
    low, high = sample.fitted_pair("state_z_boundaries")
    means, scores, states = {}, {}, {}
    for layer in layers:
        mean = float(layer.finite_values().mean())
        deviation = sample.fitted_number("sources", layer.name, "aoi_mean_std")
        if deviation <= 0:
            raise Refusal(f"{sample.domain.normalization}: aoi_mean_std of {layer.name} must be positive")
        z = (mean - sample.fitted_number("sources", layer.name, "aoi_mean_mean")) / deviation
        means[layer.label], scores[layer.label] = round(mean, 9), round(z, 6)
        states[layer.label] = ("below_" if z < low else "above_" if z > high else "") + "training_typical"
    counts = Counter(states.values())
    fraction, required = max(counts.values()) / len(layers), sample.fitted_number("required_agreement_fraction")
    return {
        "metric": sample.domain.criterion,
        "aoi_id": sample.aoi_id,
        "source_spatial_means": means,
        "source_units": {layer.label: layer.sidecar.get("units") for layer in layers},
        "source_train_z_scores": scores,
        "source_intensity_states": states,
        "state_counts": dict(counts),
        "agreement_fraction": round(fraction, 6),
        "required_agreement_fraction": required,
        "state_z_boundaries": [low, high],
        "normalization_fit_split": "train",
        "normalization_train_sample_ids": sample.normalization.get("train_sample_ids"),
        "agree": fraction >= required,
        "verdict": "sources_agree" if fraction >= required else "sources_disagree",
        "n_sources_used": len(layers),
    }


def _layers(sample: Sample) -> list[Layer]:
    layers = [sample.layer(name) for name in sample.domain.compared]
    for layer in layers[1:]:
        layer.require_grid_of(layers[0])
    return layers


def _verdict(agree: bool, score: float) -> Result:
    return {
        "score": round(score, 6),
        "verdict": "sources_agree" if agree else "sources_disagree",
        "agree": agree,
        "agreement_class": "high" if agree else "low",
    }


def _mask_figures(sample: Sample, layers: Sequence[Layer], masks: Sequence[Mask]) -> Result:
    areas = [layers[0].hectares(mask) for mask in masks]
    pairs = {}
    for i, j in combinations(range(len(layers)), 2):
        shared = layers[i].valid & layers[j].valid
        if not shared.any():
            raise Refusal(f"layers {layers[i].name} and {layers[j].name} have no valid cell in common")
        delta = 100 * abs(areas[i] - areas[j]) / max((areas[i] + areas[j]) / 2, 1e-6)
        cells = _compare_cells(masks[i][shared], masks[j][shared])
        pairs[f"{layers[i].label}__{layers[j].label}"] = {"pct_delta": round(delta, 3), **cells}
    sources: Result = {
        layer.label: {
            "handle": layer.name,
            "area_ha": round(area, 3),
            "scale_m": layer.sidecar.get("scale_m"),
            "units": layer.sidecar.get("units"),
        }
        for layer, area in zip(layers, areas, strict=True)
    }
    undefined = [name for name, pair in pairs.items() if pair["correlation"] is None]
    return {
        "aoi_id": sample.aoi_id,
        "per_source": sources,
        **{f"pairwise_{key}": {name: pair[key] for name, pair in pairs.items()} for key in _PAIRWISE},
        "median_area_ha": round(median(areas), 3),
        "median_pct_delta": median(pair["pct_delta"] for pair in pairs.values()),
        "weakest_source": max(sources, key=lambda label: abs(sources[label]["area_ha"] - median(areas))),
        "n_sources_used": len(layers),
        "correlation_basis": "thresholded_binary_masks",
        "valid_correlation_pair_count": len(pairs) - len(undefined),
        "required_correlation_pair_count": len(pairs),
        "undefined_correlation_pairs": undefined,
        "grid_signatures": {
            layer.name: {"shape": list(layer.values.shape), "crs": str(layer.crs), "transform": [*layer.transform][:6]}
            for layer in layers
        },
        **dict.fromkeys(("median_correlation", "minimum_median_correlation", "require_all_pairs_defined")),
    }


def _compare_cells(first: Mask, second: Mask) -> Result:
    cells, in_first, in_second, both = first.size, int(first.sum()), int(second.sum()), int((first & second).sum())
    either = in_first + in_second - both
    a, b = in_first / cells, in_second / cells
    observed, chance = (cells - either + both) / cells, a * b + (1 - a) * (1 - b)
    # Pearson's r of two masks follows from their counts.
    spread = math.sqrt(in_first * (cells - in_first) * in_second * (cells - in_second))
    return {
        "iou": round(both / either, 6) if either else 1.0,
        "state_agreement": round(observed, 6),
        "categorical_kappa": 1.0 if chance == 1 else round((observed - chance) / (1 - chance), 6),
        "correlation": round((cells * both - in_first * in_second) / spread, 6) if spread else None,
        "correlation_details": {
            "valid_pixel_count": cells,
            "defined": bool(spread),
            "undefined_reason": None if spread else "constant_mask",
        },
    }
