"""The published thresholds. Their strings are part of the answers, and are compared literally."""

import math
from dataclasses import dataclass
from itertools import pairwise

from aftermap.benchmarks.geodisaster.calls import Result
from aftermap.benchmarks.geodisaster.handles import Refusal

CAUSES = ("deforestation", "plantation_harvest", "water_flood_edge", "burn_bare_soil", "agriculture", "no_change")
CONFIRMED_LOSS_HA = 0.5
CONCORDANCE_THRESHOLDS = {"optical_change_ndvi_drop_gt": 0.1, "sar_change_vh_delta_db_lt": -1.0}
SEVERITY_THRESHOLDS = {
    "severe": "delta < -3",
    "moderate": "-3 <= delta < -1",
    "mild": "-1 <= delta < 0",
    "none": "delta >= 0",
}


@dataclass(frozen=True)
class Signals:
    """Named as in the answers."""

    ndvi_drop: float
    sar_vh_delta_db: float
    hansen_loss_area_ha: float
    nbr_drop: float
    sar_vv_post_mean_db: float
    treecover2000_mean_pct: float

    @property
    def headline(self) -> Result:
        return {name: getattr(self, name) for name in ("ndvi_drop", "sar_vh_delta_db", "hansen_loss_area_ha")}


def finite(**values: float | None) -> dict[str, float]:
    known = {name: value for name, value in values.items() if value is not None and math.isfinite(value)}
    if unknown := [name for name in values if name not in known]:
        raise Refusal(f"The imagery has no data before or after the event for {', '.join(unknown)}.")
    return known


def signals_of(measured: Result) -> Signals:
    optical, bands, hansen = measured["optical"], measured["sar"]["polarizations"], measured["hansen"]
    return Signals(
        **finite(
            ndvi_drop=optical["NDVI"]["drop"],
            sar_vh_delta_db=bands["VH"]["delta_db"],
            hansen_loss_area_ha=hansen["loss_area_ha"],
            nbr_drop=optical["NBR"]["drop"],
            sar_vv_post_mean_db=bands["VV"]["post_mean_db"],
            treecover2000_mean_pct=hansen["treecover2000_mean_pct"],
        )
    )


def classify_cause(signals: Signals) -> Result:
    loss, cover, ndvi = signals.hansen_loss_area_ha, signals.treecover2000_mean_pct, signals.ndvi_drop
    nbr, vh, vv = signals.nbr_drop, signals.sar_vh_delta_db, signals.sar_vv_post_mean_db
    confidence, flags = "medium", []
    if loss >= CONFIRMED_LOSS_HA and cover >= 50:
        cause, confidence = "deforestation", "high"
        fired = [f"hansen_loss>=0.5ha({loss:.1f})", f"treecover2000>=50%({cover:.1f})"]
        if ndvi > 0:
            fired.append(f"ndvi_drop_in_loss_region({ndvi:.2f})")
        if vh < 0:
            fired.append(f"sar_vh_delta({vh:.2f}dB)")
    elif loss >= CONFIRMED_LOSS_HA:
        cause, fired = "plantation_harvest", [f"hansen_loss({loss:.1f}ha)", f"treecover2000<50%({cover:.1f})"]
    elif ndvi > 0.25 and vh < -1.5:
        cause, flags = "deforestation", ["missing_hansen_confirmation"]
        fired = [f"ndvi_drop>0.25({ndvi:.2f})", f"vh_delta<-1.5dB({vh:.2f})", "no_hansen_loss_but_strong_optical_sar"]
    elif vv < -16:
        cause, fired = "water_flood_edge", [f"vv_post<-16dB({vv:.2f})"]
    elif nbr > 0.20 and nbr > ndvi:
        cause, fired = "burn_bare_soil", [f"nbr_drop>0.20({nbr:.2f})", "nbr_drop>ndvi_drop", "no_hansen_loss"]
    elif ndvi > 0.10:
        cause, fired = "agriculture", [f"ndvi_drop>0.10({ndvi:.2f})", "no_hansen_loss"]
    else:
        cause, confidence, fired = "no_change", "low", ["no_strong_signal"]
    return {"predicted_class": cause, "confidence": confidence, "rules_fired": fired, "false_positive_flags": flags}


def canopy_class(mean_pct: float) -> str:
    return "dense_forest" if mean_pct > 60 else "open_canopy" if mean_pct >= 30 else "sparse"


def severity(delta_db: float) -> str:
    return "severe" if delta_db < -3 else "moderate" if delta_db < -1 else "mild" if delta_db < 0 else "none"


def concordance(ndvi_drop: float, vh_delta_db: float) -> str:
    optical = ndvi_drop > CONCORDANCE_THRESHOLDS["optical_change_ndvi_drop_gt"]
    radar = vh_delta_db < CONCORDANCE_THRESHOLDS["sar_change_vh_delta_db_lt"]
    return "concordant" if optical and radar else "discordant" if optical or radar else "no_change"


def clearing_interval(over_aoi: Result, loss_ha: float) -> Result:
    """As published, the highest score wins even when it is a gain in greenness."""
    ndvi, nbr = (over_aoi[index]["per_epoch_mean"] for index in ("NDVI", "NBR"))
    kept = [epoch for epoch in ndvi if ndvi[epoch] is not None and nbr[epoch] is not None]
    confirmed = loss_ha >= CONFIRMED_LOSS_HA
    window, confidence = None, "none"
    evidence: Result = dict.fromkeys(("ndvi_drop", "nbr_drop", "composite_drop_score"))
    if confirmed:
        if len(kept) < 2:
            raise Refusal("Fewer than two optical epochs have data, so the clearing cannot be dated.")
        scores = {(a, b): (ndvi[a] - ndvi[b]) + 0.5 * (nbr[a] - nbr[b]) for a, b in pairwise(kept)}
        (start, end), score = max(scores.items(), key=lambda pair: pair[1])
        window = {"start_epoch": start, "end_epoch": end}
        evidence = dict(zip(evidence, (ndvi[start] - ndvi[end], nbr[start] - nbr[end], score), strict=True))
        confidence = "high" if score > 0.25 else "medium" if score > 0.10 else "low"
    return {
        "best_window": window,
        "drop_magnitude": evidence["composite_drop_score"],
        "signal_used": "multi",
        "confidence": confidence,
        "selected_window_evidence": evidence,
        "epoch_series": [{"epoch": epoch, "NDVI": ndvi[epoch], "NBR": nbr[epoch]} for epoch in kept],
        "clearing_visible": confirmed,
        "label": "deforestation" if confirmed else "no_deforestation",
        "change_window_contract": {
            "version": "hansen_confirmed_dominant_optical_interval_v1",
            "confirmation_signal": "hansen_event_year_loss_area_ha",
            "minimum_confirmed_loss_ha": CONFIRMED_LOSS_HA,
            "observed_loss_area_ha": loss_ha,
            "null_when_unconfirmed": True,
        },
    }
