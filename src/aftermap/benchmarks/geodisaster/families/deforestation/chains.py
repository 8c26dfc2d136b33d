"""The family's eight chains, and the template baseline's choice among them."""

import re
from copy import deepcopy
from typing import Any

from aftermap.benchmarks.geodisaster.families.deforestation.arguments import LABELS, WINDOWS, comparison, first_year
from aftermap.benchmarks.geodisaster.families.steps import Chain, step
from aftermap.benchmarks.geodisaster.records import Task

_OPTICAL = {"input": "optical_stack_1", "role": "pre_post", "time": "event_window"}
_SAR = {"input": "sar_stack_1", "role": "pre_post", "time": "event_window"}
_OPTICAL_SERIES = {"input": "optical_timeseries_1", "role": "ndvi_nbr", "time": "pre_post_epochs"}
_SAR_SERIES = {"input": "sar_timeseries_1", "role": "vh", "time": "pre_post_epochs"}
_FOREST = {"input": "forest_mask_1", "role": "hansen"}
_HISTORY = {"input": "forest_loss_history_1", "role": "hansen", "time": "2001_2023"}
# The most telling words first; the last type takes whatever is left.
_CUES = {
    "false_positive_rejection": r"\bcauses?\b|false[ _-]positive|plantation|agricultur|bare[ _]soil|flood[ _]edge",
    "change_window_estimation": r"consecutive|interval|which .*epochs",
    "multi_year_loss_attribution": r"(which|what) year|2001",
    "cross_modal_concordance": r"concordan|\bboth\b|\bagree",
    "severity_proxy_numeric": r"sever",
    "area_estimation": r"hectares",
    "baseline_canopy_assessment": r"canopy|tree ?cover",
    "forest_loss_detection": r"",
}


def _prepare(mode: str, **slots: dict[str, str]) -> Chain:
    inputs = {slot: f"scene_{number}" for number, slot in enumerate(slots, 1)}
    return [*(step("ReadData", **read) for read in slots.values()), step("PrepareScene", inputs=inputs, mode=mode)]


def _stats(metric: str) -> dict[str, Any]:
    return step("ComputeStats", work="work_1", metrics={metric: True}, region="aoi")


def _compare(criterion: str) -> dict[str, Any]:
    return step("CompareSources", work="work_1", compare=comparison(criterion))


def _detect(work: str, change: str) -> dict[str, Any]:
    return step("DetectChange", work=work, change=change, window=WINDOWS[change])


def _classify(work: str, rule: str) -> dict[str, Any]:
    return step("ClassifyChange", work=work, labels=LABELS[rule], rule=rule)


_BY_TYPE = {
    "forest_loss_detection": [
        *_prepare("forest_change", optical=_OPTICAL, sar=_SAR, forest=_FOREST),
        _compare("forest_loss_support"),
        _classify("compare_1", "forest_loss"),
    ],
    "area_estimation": [
        *_prepare("forest_change", forest=_FOREST, optical=_OPTICAL),
        step("ExtractObjects", work="work_1", target="forest_loss_patches", filters={"event_year": "2019"}),
        step("MeasureArea", work="objects_1", target="forest_loss", unit="hectares"),
        _compare("validation"),
    ],
    "change_window_estimation": [
        *_prepare("forest_timeseries", optical=_OPTICAL_SERIES, sar=_SAR_SERIES, forest=_FOREST),
        _detect("work_1", "dominant_clearing_interval"),
        _classify("change_1", "change_window"),
    ],
    "false_positive_rejection": [
        *_prepare("forest_false_positive", optical=_OPTICAL, sar=_SAR, forest=_FOREST),
        _compare("cause_attribution"),
        _classify("compare_1", "false_positive_type"),
    ],
    "baseline_canopy_assessment": [
        *_prepare("baseline_canopy", forest=_FOREST),
        _stats("treecover_mean_pct"),
        _classify("stats_1", "canopy_density"),
    ],
    "multi_year_loss_attribution": [
        *_prepare("forest_loss_history", loss_history=_HISTORY),
        _stats("loss_area_ha_by_year"),
        _detect("stats_1", "largest_loss_year"),
    ],
    "cross_modal_concordance": [
        *_prepare("forest_cross_modal", optical=_OPTICAL, sar=_SAR),
        _compare("concordance"),
        _classify("compare_1", "concordance"),
    ],
    "severity_proxy_numeric": [
        *_prepare("sar_change", sar=_SAR),
        _stats("vh_delta_db"),
        step("ScoreHazard", work="stats_1", hazard="forest_disturbance", scale="vh_delta_severity"),
    ],
}
CHAINS = {f"deforestation/{name}": chain for name, chain in _BY_TYPE.items()}


def handles_opened(chain: Chain) -> set[str]:
    return {call["args"]["input"] for call in chain if call["tool"] == "ReadData"}


def chain_of(question_type: str, event_year: int | None) -> Chain:
    chain = deepcopy(_BY_TYPE[question_type])
    for call in chain:
        if call["tool"] == "ExtractObjects":
            call["args"]["filters"] = {"event_year": str(event_year)}
    return chain


def chain_for(task: Task) -> Chain | None:
    """A record should carry only the cards that its chain opens, which tells all but two types apart."""
    given = {handle for handle, card in task.cards.items() if card.get("type") != "question"}
    possible = [name for name in _CUES if handles_opened(_BY_TYPE[name]) <= given]
    exact = [name for name in possible if handles_opened(_BY_TYPE[name]) == given]
    cued = [name for name in exact or possible if re.search(_CUES[name], task.question, re.IGNORECASE)]
    chosen = next(iter(cued or exact), None)
    in_file_name = re.search(r"loss_year_(\d{4})\.tif", str(task.cards))
    year = first_year(task.question) or (int(in_file_name[1]) if in_file_name else None)
    return None if chosen is None or (chosen == "area_estimation" and year is None) else chain_of(chosen, year)
