"""Tools over lists of records: the best one, a chart's data, a ranking, and shares of a supply."""

import math
import re
from collections import Counter
from typing import Any

from aftermap.benchmarks.dora.tools.declaring import Result, dora_tool
from aftermap.benchmarks.dora.tools.placeholders import at_path
from aftermap.benchmarks.dora.tools.quirks.arithmetic import allocated, extreme_for
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.core.errors import InputError

Record = dict[str, Any]


@dora_tool("tool.reduce", "analysis", "mode best_value best_index best_item mean_value region row_idx col_idx")
def reduce(space: Space, values: list[Record], field: str, mode: str = "max") -> Result:
    """The record with the `max` or `min` of a numeric field, or the field's `mean`. There is no sum. `field` is a
    dotted path: for the records of tool.loop, `last_obs.KEY`."""
    found = enumerate(at_path(record, field) for record in _listed(values, "values"))
    numbers = {at: float(value) for at, value in found if isinstance(value, int | float)}
    if not numbers:
        return {"mode": mode, "best_value": None, "best_index": None, "best_item": None, "mean_value": None}
    if mode == "mean":
        return {"mode": mode, "mean_value": sum(numbers.values()) / len(numbers)}
    at = extreme_for(mode)(numbers, key=numbers.get)
    item = values[at].get("item", values[at])
    place = {key: item[key] for key in ("region", "row_idx", "col_idx") if isinstance(item, dict) and key in item}
    return {"mode": mode, "best_value": numbers[at], "best_index": at, "best_item": values[at], **place}


@dora_tool("tool.chart_data", "calculate", "data records source_count kept_count value_field sort_by descending")
def chart_data(
    space: Space,
    values: list[Record] | Record,
    value_field: str,
    label_field: str | None = None,
    fallback_label_field: str | None = None,
    fallback_label_prefix: str = "",
    label_template: str | None = None,
    sort_by: str | None = None,
    descending: bool = True,
    top_k: int | None = None,
    round_digits: int | None = None,
) -> Result:
    """Turn records, or an object, into the {label: value} `data` of a chart. Fields are dotted paths, as are the
    {braces} of `label_template`. The order changes only with `sort_by`."""
    if not value_field:
        raise InputError("value_field must name the field to chart.")
    if isinstance(values, dict):
        values = [
            {**(entry if isinstance(entry, dict) else {value_field: entry}), "__key__": key}
            for key, entry in values.items()
        ]
    numbers = {}
    for at, record in enumerate(_listed(values, "values")):
        if (value := at_path(record, value_field)) is not None:
            if _number(value, None) is None:
                raise InputError(f"'{value_field}' of record {at} is {value!r}, which is not a number.")
            numbers[at] = float(value)
    order = list(numbers)
    if sort_by:
        order.sort(key=lambda at: _number(at_path(values[at], sort_by), numbers[at]), reverse=bool(descending))

    data: dict[str, float] = {}
    records, seen = [], Counter[str]()
    for rank, at in enumerate(_first(order, top_k), 1):
        fallback = _text(values[at], fallback_label_field)
        label = name = (
            _filled(label_template or "", values[at])
            or _text(values[at], label_field)
            or (fallback and f"{fallback_label_prefix or ''}{fallback}".strip())
            or _text(values[at], "__key__")
            or f"item_{at}"
        )
        while label in data:
            seen[name] += 1
            label = f"{name} ({seen[name] + 1})"
        data[label] = numbers[at] if round_digits is None else round(numbers[at], int(round_digits))
        records.append({"rank": rank, "label": label, "value": data[label], "source_index": at})
    return {
        "data": data,
        "records": records,
        "source_count": len(values),
        "kept_count": len(records),
        "value_field": value_field,
        "sort_by": sort_by,
        "descending": descending,
    }


@dora_tool("logi.priority_score", "calculate", "ranked count")
def priority_score(space: Space, items: list[Record], criteria: dict[str, float], top_k: int | None = None) -> Result:
    """Rank items, highest first, by the sum of weight times field. `criteria` maps top-level fields to weights.
    Fields are not normalised, and a missing one adds 0."""

    def score(item: Record) -> float:
        return sum((float(weight) * _number(item.get(field), 0.0) for field, weight in criteria.items()), 0.0)

    scored = [{**item, "priority_score": score(item)} for item in _listed(items, "items")]
    ranked = _first(sorted(scored, key=lambda item: item["priority_score"], reverse=True), top_k)
    return {"ranked": ranked, "count": len(ranked)}


@dora_tool("logi.resource_allocation", "calculate", "allocations allocated_total unallocated")
def resource_allocation(space: Space, demands: list[Record], total_supply: float, min_per_site: float = 0.0) -> Result:
    """Share a supply among demands, each {id, need, cap}: first `min_per_site` to each in order, then the rest in
    proportion to the remaining need, up to `cap`. A site may get more than it needs."""
    needs = [float(demand.get("need") or 0) for demand in _listed(demands, "demands")]
    caps = [math.inf if demand.get("cap") is None else float(demand["cap"]) for demand in demands]
    amounts = allocated(needs, caps, float(total_supply), float(min_per_site))
    total = sum(amounts, 0.0)
    return {
        "allocations": [
            {"id": demand.get("id"), "need": need, "allocated": amount}
            for demand, need, amount in zip(demands, needs, amounts, strict=True)
        ],
        "allocated_total": total,
        "unallocated": max(float(total_supply) - total, 0.0),
    }


def _listed(records: Any, name: str) -> list[Any]:
    """In a loop, an unresolved placeholder arrives as text, which must not pass for a list without numbers."""
    if not isinstance(records, list):
        raise InputError(f"{name} must be a list of records, not {records!r:.80}.")
    return records


def _first(entries: list[Any], count: int | None) -> list[Any]:
    return entries if count is None else entries[: max(int(count), 0)]


def _number(value: Any, otherwise: Any) -> Any:
    try:
        return float(value)
    except (TypeError, ValueError):
        return otherwise


def _text(record: Record, path: str | None) -> str:
    value = at_path(record, path) if path else None
    return "" if value is None else str(value).strip()


def _filled(template: str, record: Record) -> str:
    def shown(found: re.Match[str]) -> str:
        value = at_path(record, found[1].strip())
        return "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)

    return re.sub(r"\{([^{}]+)\}", shown, template).strip()
