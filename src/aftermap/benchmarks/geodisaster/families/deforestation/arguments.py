"""The arguments that the family accepts. As published, most are checked rather than used."""

import json
import re
from typing import Any

from aftermap.benchmarks.geodisaster.calls import Call, Result
from aftermap.benchmarks.geodisaster.families.deforestation.rules import CAUSES
from aftermap.benchmarks.geodisaster.handles import Refusal

SIGNALS = {
    "forest_loss_support": "optical_sar_hansen",
    "cause_attribution": "optical_sar_hansen",
    "validation": "ndvi_nbr_vs_hansen",
    "concordance": "ndvi_nbr_vs_vh",
}
WINDOWS = {"largest_loss_year": "2001_2023", "dominant_clearing_interval": "pre_post_epochs"}
_CONCORDANCE = dict.fromkeys(("concordant", "discordant", "no_change"), True)
LABELS: dict[str, dict[str, Any]] = {
    "forest_loss": {"positive": "deforestation", "negative": "no_deforestation"},
    "false_positive_type": dict.fromkeys(CAUSES, True),
    "change_window": {"none": "null", "changed": "start_epoch_to_end_epoch"},
    "canopy_density": {"dense_forest": ">60", "open_canopy": "30<=mean<=60", "sparse": "<30"},
    "concordance": _CONCORDANCE,
    "cross_modal_concordance": _CONCORDANCE,
}


def comparison(criterion: str) -> dict[str, str]:
    return {"signals": SIGNALS[criterion], "criterion": criterion}


def one_of(name: str, value: Any, *allowed: Any) -> Any:
    if value not in allowed:
        category = "missing_required_argument" if value is None else "invalid_enum"
        raise Refusal(f"For deforestation, {name} must be {' or '.join(map(json.dumps, allowed))}.", category)
    return value


def argument(call: Call, name: str, *allowed: Any) -> Any:
    return one_of(name, call.args.get(name), *allowed)


def predecessor(call: Call, tool: str, name: str, value: Any) -> Result:
    """The result behind `work`, which must be that of `tool` called with this argument."""
    work = call.work
    given = work.fields.get("tool_args", {}).get(name)
    if work.result is None or work.fields.get("tool") != tool or flags_set(given) != value:
        raise Refusal(f"work must be the result of {tool} with {name}={json.dumps(value)}.", "missing_dependency")
    return dict(work.result)


def flags_set(value: Any) -> Any:
    """An object of flags without those that are switched off."""
    return {name: flag for name, flag in value.items() if flag is not False} if isinstance(value, dict) else value


def first_year(text: str) -> int | None:
    found = re.search(r"\b20\d\d\b", text)
    return int(found[0]) if found else None


def stated_event_year(text: str) -> int | None:
    found = re.search(r"event[ _-]year\D*(20\d\d)\b", text, re.IGNORECASE)
    return int(found[1]) if found else first_year(text)
