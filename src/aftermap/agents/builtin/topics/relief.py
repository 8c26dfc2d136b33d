"""What people need, and how much debris there is."""

from typing import Any

from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.query import IMPACT_FACETS, Query, Refusal, Task, Unclear
from aftermap.agents.builtin.reading import things_of
from aftermap.agents.builtin.terms import Term, Terms, misplaced
from aftermap.agents.builtin.topics.common import converted, drop, inner_query, lead_with, take_count

# Each supply: the field of `needs`, its column in `rows`, its name, and whether it is used up.
_SUPPLIES = {
    "water": ("water", "water_l", "water", True),
    "food": ("food", "food_kcal", "food energy", True),
    "energy": ("food", "food_kcal", "food energy", True),
    "toilets": ("toilets", "toilets", "toilets", False),
    "taps": ("taps", "taps", "water taps", False),
    "space": ("covered_space", "covered_space_m2", "covered living space", False),
    "camp": ("camp_area", "camp_area_m2", "camp area", False),
}
_SHARED = {"toilets": "toilet", "taps": "tap"}
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_ASKING = ("ask:amount", "ask:count", "ask:what", "ask:size", "need", "advice", "traveller", "volume")


def read_needs(terms: Terms, draft: Draft) -> Task | None:
    if not terms.first("need", "supply") or terms.first("supply:debris", "supply:trips", "plan:repair"):
        return None
    if not terms.first("need") and not any(terms.before(t, "state", "access").is_("link:for") for t in terms):
        raise Refusal("No layer shows what supplies there are. Ask how much is needed.")
    supply = _supply(terms)
    if supply is None:
        return None
    if (count := terms.first("ask:count")) and terms.after(count, "state", "access").is_("subject"):
        raise Refusal("Maps do not show who is in need. Ask how much the affected people need.")
    field, column, name, used_up = _SUPPLIES[supply]
    rate, basis = _stated_rate(terms, supply)
    days, unit = _days(terms, draft), terms.one("unit")
    drop(terms, *_ASKING)
    query: Query | None = None
    if stated := take_count(terms, "subject:people", "state", "access"):
        drop(terms, "subject:people", "state:affected", "access:cut_off")
        people: str | float = stated[0]
        whom = f"{stated[0]:,.10g} people"
    else:
        if not terms.first("subject:people", "anyone", "state", "access", "hazard", "name", "layer", "filter"):
            terms.append(Term("state", "affected", "affected"))
        terms[:] = [term for term in terms if not (term.taken and term.is_("unit"))]
        query, _ = inner_query(terms, draft, "people")
        people, whom = draft.answer["value"], f"the {things_of(query)}"
        if not query.find(*IMPACT_FACETS):
            draft.notes.append("everyone there is counted, affected or not")
    draft.add("needs", "needs", people=people, days=days or 1, **rate)
    if query and query.group:
        rows = draft.add("each", "needs", people=draft.answer[f"by_{query.group}"], days=days or 1, **rate) + ".rows"
        by = "zone" if query.group in ("zone", "quadrant") else "band"
        draft.answer[f"by_{query.group}"] = draft.add("needs_by", "group", table=rows, by=by, column=column, unit=unit)
    lead_with(draft, converted(f"$needs.{field}", unit, draft), people="$needs.people")
    lasting = f" for {days or 1:g} {'day' if (days or 1) == 1 else 'days'}" * used_up
    by_group = (f"By {query.group}: {{by_{query.group}}}.",) if query and query.group else ()
    sentences = (f"{{value}}, for {{people}}{lasting}.", *by_group)
    return Task(f"the {name} that {whom} need{lasting}, {basis}", sentences, query)


def _stated_rate(terms: Terms, supply: str) -> tuple[dict[str, Any], str]:
    """'At 20 litres per person per day' or 'one toilet per 50 people', as arguments of `needs` and in words."""
    for number in terms.each("number"):
        following = terms.after(number)
        last = terms.after(following)
        if supply == "water" and following.is_("unit:L") and last.is_("rate") and number.number > 0:
            rate, words = {"sphere_water_l": number.number}, f"at {number.number:g} litres a person a day"
        elif supply in _SHARED and number.number == 1 and following.text.lower() in ("per", "for"):
            users = terms.after(following, "quantifier:all", "by")
            last = terms.after(users)
            if not (users.is_("number") and users.number > 0 and last.is_("subject:people")):
                continue
            rate = {f"sphere_people_per_{_SHARED[supply]}": users.number}
            words = f"at one {_SHARED[supply]} for {users.number:g} people"
        else:
            continue
        del terms[terms.index(number) : terms.index(last) + 1]
        drop(terms, "assuming")
        return rate, words
    return {}, "by the Sphere minimum standards"


def _supply(terms: Terms) -> str | None:
    supplies = [term.value for term in drop(terms, "supply", "plan:camp")]
    if not supplies and terms.first("unit:L"):
        supplies = ["water"]
    if not supplies and (shelter := terms.first("kind:shelter")) and shelter.text.lower() == "shelter":
        drop(terms, "kind:shelter")
        supplies = ["space"]
    if supplies == ["camp"] and (area := terms.first("subject:area")) and not terms.before(area).is_("state"):
        terms.remove(area)
    if len({_SUPPLIES[each][0] for each in supplies}) > 1:
        raise Unclear("Ask about one need at a time: water, food, toilets or shelter space.")
    if not supplies and not terms.first("plan", "unit"):
        raise Unclear("Say which need is meant: water, food, toilets, taps or shelter space.")
    return supplies[0] if supplies else None


def _days(terms: Terms, draft: Draft) -> float | None:
    spans = [*terms.each("calendar:day", "calendar:week", "calendar:month", "calendar:year", "unit:h")]
    if not spans:
        return None
    if len(spans) > 1:
        raise misplaced(spans[1])
    span, lead = spans[0], terms.before(spans[0])
    count = lead.number if lead.is_("number") else 1
    if count <= 0 or (not lead.is_("number") and span.text.lower().endswith("s")):
        raise misplaced(span)
    if span.value == "month":
        draft.notes.append("a month is 30 days")
    per = lead.is_("number", "by", "plan:first") or lead.text.lower() == "every"
    terms[:] = [term for term in terms if term is not span and not (per and term is lead)]
    drop(terms, "plan:first")
    return count / 24 if span.is_("unit") else count * _DAYS[span.value]


def read_debris(terms: Terms, draft: Draft) -> Task | None:
    if not terms.first("supply:debris", "supply:trips"):
        return None
    trucks = [term for term in terms.each("traveller") if term.text.lower().startswith("truck")]
    trips = bool(terms.first("supply:trips") or trucks)
    if trucks:
        draft.notes.append("trucks are counted as loads: one truck can make many trips")
    unit = terms.one("unit")
    drop(terms, "supply:debris", "supply:trips", "haul", "route:drive", "route:route", *_ASKING)
    terms[:] = [term for term in terms if not term.is_("unit")]
    if not terms.first("grade"):
        terms.append(Term("grade", "destroyed", "destroyed"))
    query, selection = inner_query(terms, draft, "buildings")
    grades = query.find("grade")
    if query.group or not grades or [grade.lower() for grade in grades.values] != ["destroyed"]:
        raise Unclear("I can give the debris of destroyed buildings, in all or in one zone.")
    chosen = draft.add("ruins", "filter_rows", table=selection.rows, where=selection.where(query.filters))
    draft.add("debris", "debris", buildings=chosen)
    field = "truck_trips" if trips else "mass" if unit in ("t", "kg") else "volume"
    fields = {name: f"$debris.{name}" for name in ("volume", "mass", "truck_trips", "buildings")}
    lead_with(draft, converted(f"$debris.{field}", unit, draft), **fields)
    asked = {"truck_trips": "truck trips for the", "mass": "mass of the", "volume": "volume of the"}[field]
    sentences = ("{value}.", "{buildings}: {volume}, {mass} and {truck_trips}.")
    return Task(f"the {asked} debris of the {things_of(query)}, by FEMA's formula", sentences, query)
