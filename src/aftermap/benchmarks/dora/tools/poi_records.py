"""The `poi.*` tools that work on the records of `tool.loop` and the rows of `vec.raster_stats`."""

from contextlib import suppress
from typing import Any

from aftermap.benchmarks.dora.tools.declaring import OMITTED, Result, dora_tool
from aftermap.benchmarks.dora.tools.placeholders import at_path
from aftermap.benchmarks.dora.tools.quirks.vectors import damage_class
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.core.errors import InputError

_Records = list[dict[str, Any]]


@dora_tool("poi.filter_by_damage", "poi", "total_input total_filtered total_damaged filtered_results")
def filter_by_damage(space: Space, data: _Records, min_damage_class: int = 2) -> Result:
    """Keep the records of a tool.loop over ras.sample_point whose sampled class is at least this one."""
    kept = [record for record in data if (found := damage_class(record)) is not None and found >= min_damage_class]
    return {"total_input": len(data), "total_filtered": len(kept), "total_damaged": len(kept), "filtered_results": kept}


@dora_tool("poi.filter_by_intact", "poi", "total_input total_intact filtered_results")
def filter_by_intact(space: Space, data: _Records) -> Result:
    """Keep the records of a tool.loop over ras.sample_point whose sampled class is 1, intact."""
    kept = [record for record in data if damage_class(record, bands_to_ten=True) == 1]
    return {"total_input": len(data), "total_intact": len(kept), "filtered_results": kept}


@dora_tool(
    "poi.filter_by_attribute", "poi", "total_input total_filtered attribute_name allowed_values filtered_results"
)
def filter_by_attribute(space: Space, data: _Records, attribute_name: str, allowed_values: list[str]) -> Result:
    """Keep the records of a tool.loop whose item has an allowed value in this property. Case matters."""
    kept = [record for record in data if any(each in allowed_values for each in _tokens(_own(record, attribute_name)))]
    given = {"attribute_name": attribute_name, **({"allowed_values": allowed_values} if data else {})}
    return {"total_input": len(data), "total_filtered": len(kept), **given, "filtered_results": kept}


@dora_tool(
    "poi.group_by", "poi", "group_field count_field return_item_details return_sum total_items total_groups groups"
)
def group_by(
    space: Space,
    data: _Records,
    group_field: str,
    count_field: str = OMITTED,
    return_item_details: bool = False,
    return_sum: bool = False,
) -> Result:
    """Count records by a dotted field such as item.properties.types (its first comma-separated part).
    With `return_sum`, also add up the dotted `count_field`, or "damage_class"."""
    members: dict[str, _Records] = {}
    for record in data:
        key = at_path(record, group_field)
        if isinstance(key, list | dict):
            raise InputError(f"{group_field} holds a list or an object, which cannot name a group.")
        if key is not None:
            members.setdefault(_tokens(key)[0] if "," in str(key) else str(key), []).append(record)
    groups: dict[str, Result] = {key: {"count": len(records)} for key, records in members.items()}
    for key, records in members.items():
        if return_sum and count_field and (total := sum(_amount(record, count_field) for record in records)):
            groups[key]["sum"] = round(total, 2)
        if return_item_details:
            groups[key]["items"] = records
    flags = {"return_item_details": return_item_details, "return_sum": return_sum} if data else {}
    given = {"group_field": group_field, "count_field": count_field, **flags}
    return {**given, "total_items": len(data), "total_groups": len(groups), "groups": groups}


@dora_tool(
    "poi.damage_population_exposure",
    "poi",
    "join_field damage_field population_field damage_threshold allowed_types total_damage_features "
    "total_population_features total_exposed exposed_pois top_exposed_poi",
)
def damage_population_exposure(
    space: Space,
    damage_feature_stats: _Records,
    population_feature_stats: _Records,
    damage_threshold: float = 2.0,
    damage_field: str = "max",
    population_field: str = "max",
    join_field: str = "name",
    allowed_types: list[str] | None = None,
) -> Result:
    """Join the `feature_stats` of two vec.raster_stats calls, on damage and on population, and rank the places
    whose damage reaches the threshold by population."""
    allowed = {str(each).strip() for each in allowed_types or ()} - {""}
    partners = {str(row[join_field]): row for row in population_feature_stats if row.get(join_field) is not None}
    exposed: _Records = []
    for row in damage_feature_stats:
        if row.get(join_field) is None or (partner := partners.get(str(row[join_field]))) is None:
            continue
        damage, people = row.get(damage_field), partner.get(population_field)
        if damage is None or people is None or not float(damage) >= damage_threshold:
            continue
        types = row.get("type") or row.get("types") or partner.get("type") or partner.get("types")
        if not allowed or allowed.intersection(_tokens(types)):
            exposed.append(
                {
                    "name": str(row[join_field]),
                    "types": types,
                    "damage_value": float(damage),
                    "population_value": float(people),
                    "damage_feature_idx": row.get("feature_idx"),
                    "population_feature_idx": partner.get("feature_idx"),
                }
            )
    exposed.sort(key=lambda place: (-place["population_value"], -place["damage_value"], place["name"]))
    return {
        "join_field": join_field,
        "damage_field": damage_field,
        "population_field": population_field,
        "damage_threshold": damage_threshold,
        "allowed_types": sorted(allowed),
        "total_damage_features": len(damage_feature_stats),
        "total_population_features": len(population_feature_stats),
        "total_exposed": len(exposed),
        "exposed_pois": exposed,
        "top_exposed_poi": exposed[0] if exposed else None,
    }


def _own(record: Any, name: str) -> Any:
    item = at_path(record, "item")
    properties = item.get("properties", item) if isinstance(item, dict) else None
    return properties.get(name) if isinstance(properties, dict) else None


def _tokens(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return value if isinstance(value, list) else [] if value is None else [str(value)]


def _amount(record: Any, field: str) -> float:
    with suppress(TypeError, ValueError):
        value: Any = damage_class(record) if field == "damage_class" else at_path(record, field)
        return float(value)
    return 0.0
