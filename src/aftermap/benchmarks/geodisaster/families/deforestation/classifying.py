"""The tools that only put a class on an earlier result."""

from aftermap.benchmarks.geodisaster.calls import Call, Result, handles
from aftermap.benchmarks.geodisaster.families.deforestation import rules
from aftermap.benchmarks.geodisaster.families.deforestation.arguments import LABELS, argument, comparison, predecessor


def _forest_loss(call: Call) -> Result:
    compared = predecessor(call, "CompareSources", "compare", comparison("forest_loss_support"))
    cause = compared["classification"]
    label = "deforestation" if cause["predicted_class"] == "deforestation" else "no_deforestation"
    evidence = rules.signals_of(compared).headline | {"rules_fired": cause["rules_fired"]}
    return {"label": label, **cause, "evidence": evidence}


def _cause(call: Call) -> Result:
    compared = predecessor(call, "CompareSources", "compare", comparison("cause_attribution"))
    cause = compared["classification"]
    evidence = vars(rules.signals_of(compared)) | {"rules_fired": cause["rules_fired"]}
    return {"cause": cause["predicted_class"], **cause, "evidence": evidence}


def _change_window(call: Call) -> Result:
    change = predecessor(call, "DetectChange", "change", "dominant_clearing_interval")
    return {
        "label": change["label"],
        "predicted_class": change["label"],
        "change_window": change["best_window"],
        **{key: change[key] for key in ("confidence", "change_window_contract", "evidence")},
        "source": change,
    }


def _canopy_density(call: Call) -> Result:
    stats = predecessor(call, "ComputeStats", "metrics", {"treecover_mean_pct": True})
    return {
        "treecover2000_mean_pct": stats["treecover2000_mean_pct"],
        "predicted_class": stats["canopy_class"],
        "measurement_contract": stats["measurement_contract"],
    }


def _concordance(call: Call) -> Result:
    compared = predecessor(call, "CompareSources", "compare", comparison("concordance"))
    return {
        "concordance": compared["concordance"],
        "predicted_class": compared["concordance"],
        "evidence": compared["evidence"],
        "thresholds": compared["thresholds"],
    }


_RULES = {
    "forest_loss": _forest_loss,
    "false_positive_type": _cause,
    "change_window": _change_window,
    "canopy_density": _canopy_density,
    "concordance": _concordance,
    "cross_modal_concordance": _concordance,
}


@handles("ClassifyChange", "deforestation")
def classify_change(call: Call) -> Result:
    rule = argument(call, "rule", *_RULES)
    argument(call, "labels", LABELS[rule])
    return {"rule": rule, **_RULES[rule](call)}


@handles("ScoreHazard", "deforestation")
def score_hazard(call: Call) -> Result:
    hazard, scale = argument(call, "hazard", "forest_disturbance"), argument(call, "scale", "vh_delta_severity")
    delta = predecessor(call, "ComputeStats", "metrics", {"vh_delta_db": True})["sar_vh_delta_db"]
    return {
        "hazard": hazard,
        "scale": scale,
        "vh_delta_db": delta,
        "sar_vh_delta_db": delta,
        "severity": rules.severity(delta),
        "severity_contract": "vh_delta_question_thresholds_v1",
        "severity_metric": "post_mean_db_minus_pre_mean_db",
        "units": "dB",
        "thresholds_db": dict(rules.SEVERITY_THRESHOLDS),
    }
