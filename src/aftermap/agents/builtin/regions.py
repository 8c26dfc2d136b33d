"""Conditions on where things are, other than zones: a distance, an outline or a quadrant."""

from aftermap.agents.builtin.drafting import Draft, Where, condition
from aftermap.agents.builtin.hazards import NO_HAZARD, hazards_of
from aftermap.agents.builtin.query import Filter, Query, Unclear
from aftermap.agents.builtin.subjects import SUBJECTS
from aftermap.plans.references import literal
from aftermap.spatial.zones import OUTSIDE, UNLOCATED

_AFFECTED = Filter("state", ("affected",))


def origin(near: Filter, draft: Draft, step_id: str = "origin") -> str | list[float]:
    """What a distance is measured from."""
    sort, which = near.values[0], near.values[-1]
    if spot := near.spot:
        if spot.position:
            return list(spot.position)
        return draft.add(step_id, "filter_rows", table=f"@{spot.role}", where=[condition(spot.column, spot.key)])
    if sort in ("kind", "facilities"):
        return facilities(step_id, [which] if sort == "kind" else [], draft)
    if sort == "zone":
        return draft.add(step_id, "find_place", name=literal(which), layers=["@zones"])
    if sort in ("road", "roads"):
        where = condition("name", which) if sort == "road" else condition("road_class", draft.road_classes())
        return draft.add(step_id, "filter_rows", table="@roads", where=[where])
    return "$hazard" if sort == "hazard" else f"@{which}"


def facilities(step_id: str, kinds: list[str], draft: Draft) -> str:
    layers = {role: f"@{role}?" for role in ("facilities", "buildings", "shelters")}
    return draft.add(step_id, "find_facilities", **layers, kinds=[literal(kind) for kind in kinds])


def divide(query: Query, draft: Draft) -> None:
    """An outline or quadrants take the place of the zones."""
    outline = query.find("layer")
    quartered = query.find("quadrant") or query.group == "quadrant"
    if sum(map(bool, (outline, quartered, query.find("zone") or query.group == "zone"))) > 1:
        raise Unclear("I can divide the ground in one way at a time: by zones, by quadrants or by one outline.")
    if outline:
        draft.zones = f"@{outline.values[0]}"
    elif quartered:
        role = SUBJECTS[query.subject].role
        over = "@area|$hazard" if query.needs_hazard or not role else f"@area|@{role}"
        draft.zones = draft.add("quadrants", "make_zones", over=over, how="quadrants")
        draft.notes.append("quadrants halve the assessed area, or without one the layer's own extent, each way")


def in_outline(each: Filter) -> Where:
    return [condition("zone", [OUTSIDE, UNLOCATED], "=" if each.negated else "!=")]


def free_of_hazard(query: Query, step: str, draft: Draft) -> None:
    """A question that is not about the hazard is not limited to the ground where that was mapped."""
    role, outline = SUBJECTS[query.subject].role, query.find("layer")
    if query.needs_hazard or query.find("near"):
        return
    if outline:
        draft.amend(step, hazard=draft.add("ground", "footprint", layer=f"@{outline.values[0]}"))
    elif draft.hazard is NO_HAZARD and role:
        if role == "population" and (shown := hazards_of(draft.event)):
            draft.borrow(shown[0])
        elif role == "population":
            draft.amend(step, hazard=draft.add("ground", "footprint", layer="@area|@zones|@population"))
        else:
            layer = draft.step(step).args["layer"]
            draft.amend(step, hazard=draft.add("ground", "buffer", of=layer, distance_m=1))


def near(each: Filter, query: Query, step: str, rows: str, draft: Draft) -> tuple[str, Where]:
    """The rows, and the conditions on them."""
    assert each.span
    if sum(other.facet == "near" for other in query.conditions) > 1:
        raise Unclear("I can apply one distance at a time.")
    source, metres = origin(each, draft), each.span.high
    of_hazard = query.needs_hazard and (each.values != ("hazard",) or query.beside(each).needs_hazard)
    region = draft.add("region", "buffer", of=source, distance_m=metres)
    if each.spot and draft.event.has("area") and not each.negated:
        assessed_share("assessed", region, draft)
    if query.travels or (query.needs_hazard and query.subject not in ("people", "area", "roads")):
        rows = draft.add("measured", "nearest", layer=rows, to=source) + ".rows"
        return rows, [condition("distance_m", metres, ">" if each.negated else "<=")]
    if not of_hazard:
        if draft.event.has("area") and not query.needs_hazard and not query.graded:
            draft.notes.append("as far as the layer reaches, also outside the assessed area")
        draft.amend(step, hazard=region)
        return rows, [condition("state", "unaffected" if each.negated else "affected")]
    other_state = any(other.facet == "state" and other != _AFFECTED for other in query.conditions)
    if query.part or other_state or query.find("passage") or query.measure == "all":
        raise Unclear("Within a distance, I can give how much there is in all, or how much of it is affected.")
    how = "subtract" if each.negated else "intersect"
    draft.amend(step, hazard=draft.add("near_hazard", "overlay", first="$hazard", second=region, how=how))
    return rows, [condition("state", "affected")]


def assessed_share(name: str, region: str, draft: Draft) -> None:
    """Nothing is mapped beyond the assessed area, which must not read as nothing being there."""
    pieces = {"part": draft.add(f"{name}_inside", "overlay", first=region, second="@area"), "whole": region}
    values = {key: draft.add(f"{name}_{key}", "hazard_area", hazard=x) + ".exposed" for key, x in pieces.items()}
    share = draft.add(f"{name}_pct", "calculate", expression="part / whole", values=values, unit="%")
    draft.answer_later[f"{name}_pct"] = share
