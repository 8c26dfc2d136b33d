"""Deforestation tasks. Answers follow from what was planted; questions are model-written, and schemas inferred."""

from pathlib import Path
from typing import Any

import numpy as np

from aftermap.benchmarks.geodisaster.families.deforestation.chains import chain_of, handles_opened
from aftermap.benchmarks.geodisaster.miniature.forest_plots import EPOCHS, STANDING_VV_DB, Plot, plots, write_plot
from aftermap.benchmarks.geodisaster.miniature.samples import SampleTask


def _record(**members: Any) -> dict[str, Any]:
    return {"type": "object", "properties": members, "required": sorted(members), "additionalProperties": False}


_NUMBER, _TEXT, _NUMBER_OR_NULL = {"type": "number"}, {"type": "string"}, {"type": ["number", "null"]}
_RULES = {"type": "array", "items": _TEXT}
_HEADLINE = dict.fromkeys(("ndvi_drop", "sar_vh_delta_db", "hansen_loss_area_ha"), _NUMBER)
_FURTHER = dict.fromkeys(("nbr_drop", "sar_vv_post_mean_db", "treecover2000_mean_pct"), _NUMBER)
_SELECTED = ("selected_window_ndvi_drop", "selected_window_nbr_drop", "composite_drop_score")
_TYPES = {
    "forest_loss_detection": (
        "Was forest cleared here during {year}? Give the evidence.",
        _record(label=_TEXT, evidence=_record(**_HEADLINE, rules_fired=_RULES)),
    ),
    "area_estimation": (
        "How many hectares of forest were lost in event year {year}, and do the optical indices back that?",
        _record(
            loss_area_ha=_NUMBER, evidence=_record(hansen_loss_area_ha=_NUMBER, nbr_drop=_NUMBER, ndvi_drop=_NUMBER)
        ),
    ),
    "change_window_estimation": (
        "If there was a clearing in {year}, between which two consecutive epochs did it happen?",
        _record(
            label=_TEXT,
            change_window=_record(start_epoch=_TEXT, end_epoch=_TEXT) | {"type": ["object", "null"]},
            evidence=_record(**_HEADLINE, **dict.fromkeys(_SELECTED, _NUMBER_OR_NULL)),
        ),
    ),
    "false_positive_rejection": (
        "Which of the six causes best fits the change seen in {year}?",
        _record(cause=_TEXT, evidence=_record(**_HEADLINE, **_FURTHER, rules_fired=_RULES)),
    ),
    "baseline_canopy_assessment": (
        "How dense was the canopy in 2000?",
        _record(baseline_class=_TEXT, treecover2000_mean_pct=_NUMBER),
    ),
    "multi_year_loss_attribution": (
        "Which year from 2001 to 2023 lost the most forest, and how many hectares?",
        _record(
            year={"oneOf": [{"type": "integer", "minimum": 2001, "maximum": 2023}, {"const": "no_loss"}]},
            loss_ha=_NUMBER,
        ),
    ),
    "cross_modal_concordance": (
        "Do the optical and radar signals both show change in {year}?",
        _record(concordance=_TEXT, evidence=_record(ndvi_drop=_NUMBER, nbr_drop=_NUMBER, vh_delta_db=_NUMBER)),
    ),
    "severity_proxy_numeric": (
        "How far did VH backscatter fall in {year}, and how severe is that?",
        _record(vh_delta_db=_NUMBER, severity=_TEXT),
    ),
}
# The kind, role, time and group of files of each card.
_CARDS = {
    "optical_stack_1": ("optical_stack", "pre_post", "event_window", "optical"),
    "optical_timeseries_1": ("optical_timeseries", "ndvi_nbr", "pre_post_epochs", "optical"),
    "sar_stack_1": ("sar_stack", "pre_post", "event_window", "sar"),
    "sar_timeseries_1": ("sar_timeseries", "vh", "pre_post_epochs", "sar"),
    "forest_mask_1": ("forest_mask", "hansen", None, "masks"),
    "forest_loss_history_1": ("forest_loss_history", "hansen", "2001_2023", "history"),
}
# What each plot was built to show: cause, canopy, concordance and severity.
_PLANTED = {
    "000001": ("deforestation", "dense_forest", "concordant", "severe"),
    "000002": ("burn_bare_soil", "open_canopy", "discordant", "none"),
    "000003": ("plantation_harvest", "sparse", "discordant", "moderate"),
}
_NEIBA = ("deforestation", "dense_forest", "discordant", "moderate")
_RULES_FIRED = {
    "deforestation": "hansen_loss>=0.5ha({0:.1f}) treecover2000>=50%({1:.1f}) ndvi_drop_in_loss_region({2:.2f}) "
    "sar_vh_delta({4:.2f}dB)",
    "plantation_harvest": "hansen_loss({0:.1f}ha) treecover2000<50%({1:.1f})",
    "burn_bare_soil": "nbr_drop>0.20({3:.2f}) nbr_drop>ndvi_drop no_hansen_loss",
}


def write_samples(root: Path, real: Path | None, seed: int) -> list[SampleTask]:
    return [task for plot in plots(real, seed) for task in write_sample(root, plot)]


def write_sample(root: Path, plot: Plot) -> list[SampleTask]:
    entries, answers, tasks = write_plot(root, plot), _answers(plot), []
    entries["history"] = [entry for entry in entries["masks"] if entry["label"] == "lossyear.tif"]
    for name, (question, schema) in _TYPES.items():
        chain = chain_of(name, plot.year)
        cards = {handle: _card(handle, entries) for handle in sorted(handles_opened(chain))}
        text = question.format(year=plot.year)
        tasks.append(SampleTask(f"deforestation/{plot.name}/{name}", text, schema, cards, chain, answers[name]))
    return tasks


def _card(handle: str, entries: dict[str, list[dict[str, Any]]]) -> dict[str, Any]:
    kind, role, time, group = _CARDS[handle]
    return {
        "handle": handle,
        "type": kind,
        "role": role,
        "description": f"The sample's {kind.replace('_', ' ')}.",
        "metadata": {"time": time} if time else {},
        "paths": {group: entries[group]},
    }


def _hectares_by_year(plot: Plot) -> dict[int, float]:
    from pyproj import Geod
    from shapely import box

    grid, ellipsoid = plot.grid, Geod(ellps="WGS84")
    tops = [grid.f + row * grid.e for row in range(len(plot.codes) + 1)]
    cells = [box(grid.c, tops[row + 1], grid.c + grid.a, tops[row]) for row in range(len(plot.codes))]
    hectares = np.array([ellipsoid.geometry_area_perimeter(cell)[0] for cell in cells]) / 10_000
    return {2000 + code: round(float((plot.codes == code).sum(axis=1) @ hectares), 6) for code in range(1, 24)}


def _answers(plot: Plot) -> dict[str, Any]:
    cause, canopy, concordance, severity = _NEIBA if plot.source else _PLANTED[plot.name]
    by_year, known = _hectares_by_year(plot), plot.cover[plot.cover != 255]
    loss, worst = by_year[plot.year], max(by_year, key=lambda year: by_year[year])
    cover, vh = float(np.float32(int(known.sum()) / known.size)), 0 - plot.radar_fall_db
    first = EPOCHS.index(plot.first_changed)
    # The share of the later epochs that show the change, and of the plot that it covers.
    later, share = (len(EPOCHS) - first) / 3, float(plot.changed.mean())
    ndvi, nbr = plot.ndvi_fall / 8 * later, plot.nbr_fall / 8 * later
    steps = (plot.ndvi_fall / 8 * share, plot.nbr_fall / 8 * share, (plot.ndvi_fall + plot.nbr_fall / 2) / 8 * share)
    fired = _RULES_FIRED[cause].format(loss, cover, ndvi, nbr, vh).split()
    headline = {"ndvi_drop": ndvi, "sar_vh_delta_db": vh, "hansen_loss_area_ha": loss}
    further = {"nbr_drop": nbr, "sar_vv_post_mean_db": STANDING_VV_DB + vh, "treecover2000_mean_pct": cover}
    # These stay unrounded, so that a float32 mean that rounds the other way is still within 1e-6.
    return {
        "forest_loss_detection": {
            "label": "deforestation" if cause == "deforestation" else "no_deforestation",
            "evidence": headline | {"rules_fired": fired},
        },
        "area_estimation": {
            "loss_area_ha": loss,
            "evidence": {"hansen_loss_area_ha": loss, "nbr_drop": nbr, "ndvi_drop": ndvi},
        },
        "change_window_estimation": {
            "label": "deforestation" if loss else "no_deforestation",
            "change_window": {"start_epoch": EPOCHS[first - 1], "end_epoch": EPOCHS[first]} if loss else None,
            "evidence": headline | (dict(zip(_SELECTED, steps, strict=True)) if loss else dict.fromkeys(_SELECTED)),
        },
        "false_positive_rejection": {"cause": cause, "evidence": headline | further | {"rules_fired": fired}},
        "baseline_canopy_assessment": {"baseline_class": canopy, "treecover2000_mean_pct": cover},
        "multi_year_loss_attribution": {"year": worst if by_year[worst] else "no_loss", "loss_ha": by_year[worst]},
        "cross_modal_concordance": {
            "concordance": concordance,
            "evidence": {"ndvi_drop": ndvi * share, "nbr_drop": nbr * share, "vh_delta_db": vh},
        },
        "severity_proxy_numeric": {"vh_delta_db": vh, "severity": severity},
    }
