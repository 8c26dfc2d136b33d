"""How a hazard, or the grades of buildings, changed between dates. Only ground seen at every date is compared."""

from dataclasses import dataclass

from aftermap.agents.builtin.dates import dates_in, take_period
from aftermap.agents.builtin.drafting import Draft, condition
from aftermap.agents.builtin.grades import grades_of, grading
from aftermap.agents.builtin.query import Query, Refusal, Span, Task, Unclear
from aftermap.agents.builtin.reading import figure_of
from aftermap.agents.builtin.spans import dimension
from aftermap.agents.builtin.subjects import SUBJECTS
from aftermap.agents.builtin.terms import EDGE, Term, Terms, misplaced
from aftermap.agents.builtin.timing import YEARLY
from aftermap.agents.builtin.topics.common import converted, drop, inner_query, lead_with
from aftermap.agents.builtin.topics.series import WHEN
from aftermap.core.text import listing
from aftermap.layers.vocabulary import EMS_GRADES

_PARTS = {"new": "on {1} but not on {0}", "receded": "on {0} but not on {1}", "persistent": "on both {0} and {1}"}
_ENDS = {"first": "on {0}", "last": "on {1}"}
_SPOKEN = {"before": "the earlier map", "after": "the later map"}
_SUBJECTS = ("area", "people", "buildings", "facilities", "shelters", "places", "roads")


def read_change(terms: Terms, draft: Draft) -> Task | None:
    peak = terms.first(*WHEN) and terms.first("rank")
    if not peak and terms.first("rank:peak") and terms.first("state", "hazard") and not terms.first("change"):
        return _at_peak(terms, draft)
    if not (terms.first("change", "series") or peak):
        return None
    if draft.hazard.key in YEARLY and draft.mapped_by_year():
        _of_years(terms, draft)
        return None
    if terms.first("grade", "group:grade"):
        raise Unclear("Of damage over time, ask how many buildings got worse, or went from one grade to another.")
    dates = _dates(terms, draft)
    footprints = [draft.hazard_at(date, f"_{n}") for n, date in enumerate(dates)]
    draft.add("change", "compare_footprints", footprints=footprints)
    if peak:
        return _peak(terms, draft)
    dates = [_SPOKEN.get(date, date) for date in dates]
    asked = _read_asked(terms)
    part, ways, relative = asked.part, asked.ways, asked.relative
    if not terms.first("state", "hazard"):
        terms.append(Term("state", "affected", "affected"))
    for term in terms.each("hazard"):
        term.kind, term.value = "state", "affected"
    drop(terms, "ask:how", "more:more", "ask:difference")
    query, _ = inner_query(terms, draft, *_SUBJECTS)
    _require_plain(query)
    figure, draft.answer = draft.answer["value"], {}
    grounds = {name: f"$change.{name}" for name in _PARTS}
    for name, other in (("first", "receded"), ("last", "new")):
        grounds[name] = draft.add(
            f"at_{name}", "overlay", first=grounds["persistent"], second=grounds[other], how="union"
        )
    fields = {name: draft.on_ground(figure, ground, f"_{name}") for name, ground in grounds.items()}
    seen_first = fields["first"]
    ground, common = "observed", "$change.observed_km2"
    if query.subject == "area" and len(query.filters) == 1:
        # Each map as it was published, on the ground that all cover. What only one saw is given beside it.
        for name in ("first", "last", "first_unverified", "last_unverified"):
            fields[name] = converted(f"$change.{name}_km2", query.unit, draft, f"whole_{name}")
        ground, common = "mapped", "$change.common_km2"
    ends = {name: fields[name] for name in ("first", "last")}
    fields["change"] = draft.add("net", "calculate", expression="last - first", values=ends)
    sign = "first - last" if "shrink" in ways else "last - first"
    net = "the fall (earlier minus later)" if "shrink" in ways else "the change (later minus earlier)"
    reading = f"{net} from {dates[0]} to {dates[-1]} in the {figure_of(query)}"
    if part:
        value, reading = fields[part], f"the {figure_of(query)} {(_PARTS | _ENDS)[part].format(dates[0], dates[-1])}"
        if relative:
            values = {"part": value, "whole": seen_first}
            value = draft.add("share", "calculate", expression="part / whole", values=values, unit="%")
            reading = f"{reading}, as a share of that on {dates[0]}"
    else:
        expression, unit = (f"({sign}) / first", "%") if relative else (sign, None)
        value = draft.add("difference", "calculate", expression=expression, values=ends, unit=unit)
    if asked.against:
        values = {"one": value, "other": fields[asked.against]}
        value = draft.add("verdict", "calculate", expression="one > other", values=values)
        reading = f"whether {reading} is more than that {_PARTS[asked.against].format(dates[0], dates[-1])}"
    elif limit := asked.limit:
        if not relative and dimension(limit.unit) != SUBJECTS[query.subject].dimension:
            raise Unclear(f"Give the limit in a unit that fits {SUBJECTS[query.subject].noun}.")
        unit = limit.unit or SUBJECTS[query.subject].noun
        test = " and ".join(f"amount {op} '{end!r} {unit}'" for op, end in limit.tests())
        # What shrank did not grow by less than the limit.
        test += "" if part else " and amount > amount * 0"
        fields["amount"] = value
        value = draft.add("verdict", "calculate", expression=test, values={"amount": value})
        reading = f"whether {reading} is {' and '.join(f'{op} {end:g} {unit}' for op, end in limit.tests())}"
    elif terms.yes_no:
        value = draft.add("verdict", "calculate", expression="amount > amount * 0", values={"amount": value})
        moved = f"the {figure_of(query)} {'fell' if 'shrink' in ways else 'rose'} from {dates[0]} to {dates[-1]}"
        reading = f"whether {reading} is more than none" if part else f"whether {moved}"
    lead_with(draft, value, **fields, common_km2=common)
    sentences = (
        "{value}.",
        f"From {{first}} ({dates[0]}) to {{last}} ({dates[-1]}), on the {{common_km2}} {ground} at every date.",
        "Where both dates were observed, {new} is new, {receded} is no longer affected and {persistent} is at both.",
        "Of the later figure, {last_unverified!s} lies where an earlier map saw nothing, so it may not be new.",
        "Of the earlier figure, {first_unverified!s} lies where a later map saw nothing.",
    )
    return Task(
        f"{reading}, on ground {'observed' if part in _PARTS else ground} at every date", sentences, yes_no=True
    )


@dataclass(frozen=True)
class _Asked:
    ways: frozenset[str]
    # A key of _PARTS or _ENDS; none for the net change.
    part: str | None
    relative: bool
    # What a yes or no holds the figure against: an amount, or another part.
    limit: Span | None = None
    against: str | None = None


def _read_asked(terms: Terms) -> _Asked:
    cue = terms.first("ask:share", "unit:%", "span")
    # The only whole that is known here is what was affected at first.
    of_affected = bool(cue) and terms.after(cue or EDGE, "link:of", "series", "quantifier").is_("hazard", "state")
    of_affected |= bool(terms.first("ask:amount")) and terms.after(terms[0], "link:of").is_("hazard")
    spoken = [term.value for term in drop(terms, "change")]
    series = [term.text.lower() for term in drop(terms, "series", "calendar:date")]
    drop(terms, "common", *([] if _PARTS.keys() & set(spoken) else ["net"]))
    if not spoken and ("still" in terms.dropped or any(t.text.lower().startswith(("stay", "remain")) for t in terms)):
        spoken = ["persistent"]
    if not spoken and not terms.first("ask:difference") and any(" and " in x and "between" not in x for x in series):
        raise Unclear("Ask about one map, about what is on both, or about the change between them.")
    if terms.yes_no and terms.first("quantifier:all", "quantifier:fully"):
        raise Unclear("Ask how much has changed, or whether any has.")
    ways = frozenset(spoken) - {"change"}
    if terms.yes_no and ways == {"new", "receded"} and len(spoken) == 2 and terms.first("link:than") and not cue:
        more = drop(terms, "more:more", "more:less")
        if len(more) == 1:
            one, other = spoken if more[0].value == "more" else reversed(spoken)
            drop(terms, "ask:where")
            return _Asked(ways, one, False, against=other)
    if len(ways) > 1:
        raise Unclear("Ask about one kind of change at a time.")
    part = next((way for way in _PARTS | _ENDS if way in ways), None)
    spans = drop(terms, "span") if terms.yes_no else []
    if len(spans) > 1:
        raise misplaced(spans[1])
    limit = spans[0].span if spans else None
    relative = bool(drop(terms, "unit:%", "ask:share")) or bool(limit and limit.unit == "%")
    if relative and part and not (part in ("receded", "persistent") and of_affected):
        raise Unclear("In per cent, I can give the net change, or how much of the earlier extent stayed or receded.")
    if terms.yes_no and not limit:
        somewhere = terms.dropped & {"anywhere", "somewhere"}
        if part == "receded" and not somewhere and not terms.first("subject", "kind", "quantifier:any"):
            part, ways = None, frozenset({"shrink"})
        elif somewhere and not part and ways:
            part = "new" if "grow" in ways else "receded"
    if terms.yes_no and (not ways or (relative and not limit)):
        raise Unclear("Ask whether it grew or shrank, or how much it changed.")
    return _Asked(ways, part, relative, limit)


def _of_years(terms: Terms, draft: Draft) -> None:
    """Growth and loss that are mapped by year are the hazard itself, so the question is an ordinary one."""
    allowed = ("change", "grow", "new") if draft.hazard.key == "urban_growth" else ()
    for term in terms.each("change"):
        if term.value in allowed:
            term.kind, term.value = "hazard", "other"
    for term in terms.each("series"):
        terms.insert(terms.index(term), Term("by", "each", "by"))
        term.kind, term.value = "calendar", "year"
        drop(terms, "change:change", "ask:how")


def _dates(terms: Terms, draft: Draft) -> list[str]:
    draft.require_hazard()
    roles = [role for role in draft.hazard.roles if draft.event.has(role)]
    role = max(roles, key=lambda role: len(draft.event.dates(role)), default=draft.hazard.roles[0])
    period = take_period(terms)
    dates = dates_in(draft.event, role, period)
    if period and period.moment and len(dates) == 1:
        # 'Newly flooded on the 20th' is against the date before.
        held = draft.event.dates(role)
        dates = held[max(held.index(dates[0]) - 1, 0) :][: 2 if held[0] != dates[0] else 1]
    if len(dates) < 2:
        raise Refusal(f"That needs the {draft.hazard.noun} at two dates. Give them with --layer {role}@DATE=PATH.")
    if role == "sar":
        draft.amend("water", before=None)
    elif any(other != "sar" and not set(dates) <= set(draft.event.dates(other)) for other in roles):
        raise Refusal(f"The {' and '.join(roles)} layers are not of the same dates, so they cannot be compared.")
    return dates


def _at_peak(terms: Terms, draft: Draft) -> Task:
    dates = _dates(terms, draft)
    footprints = [draft.hazard_at(date, f"_{n}") for n, date in enumerate(dates)]
    drop(terms, "rank:peak", "series")
    for term in terms.each("hazard"):
        term.kind, term.value = "state", "affected"
    query, _ = inner_query(terms, draft, *_SUBJECTS)
    _require_plain(query)
    figure, draft.answer = draft.answer["value"], {}
    each = {f"at_{n}": draft.on_ground(figure, ground, f"_at_{n}") for n, ground in enumerate(footprints)}
    lead_with(draft, draft.add("greatest", "calculate", expression=f"max({', '.join(each)})", values=each), **each)
    by_date = listing((f"{_SPOKEN.get(date, date)} {{at_{n}}}" for n, date in enumerate(dates)), limit=len(dates))
    sentences = ("{value}.", f"By date: {by_date}.", "The true peak may lie between the maps, or on unobserved ground.")
    return Task(f"the greatest {figure_of(query)} at any one of the {len(dates)} mapped dates", sentences)


def _require_plain(query: Query) -> None:
    other = any(x.facet not in ("zone", "kind", "layer") and x.values != ("affected",) for x in query.filters)
    if query.group or query.travels or other:
        raise Unclear("Over time, I can compare how much is affected, in all or in a zone.")


def _peak(terms: Terms, draft: Draft) -> Task:
    end = "low" if terms.first("rank:least", "rank:smallest") else "peak"
    drop(terms, *WHEN, "rank:peak", "rank:most", "rank:largest", "rank:least", "rank:smallest", "series")
    drop(terms, "ask:which", "ask:what", "hazard", "state:affected", "subject:area", "access:connected", "whole")
    table = draft.add("extents", "group", table="$change.by_date", by="date", column="area_km2")
    draft.add("trend", "trend", table="$change.by_date", column="observed_km2")
    lead_with(draft, f"$trend.{end}_date", by_date=table)
    size = "smallest" if end == "low" else "largest"
    reading = f"the mapped date at which the {draft.hazard.noun} was {size}, judged on ground observed at every date"
    return Task(reading, ("{value}.", "On the ground mapped at every date: {by_date}."))


def read_transitions(terms: Terms, draft: Draft) -> Task | None:
    grades = list(terms.each("grade"))
    moved = len(grades) == 2 and terms.before(grades[0]).is_("link:from") and terms.before(grades[1]).is_("link:to")
    if not (moved or terms.first("transition")):
        return None
    if (found := grading(draft.event, "buildings", "damage")) is None:
        raise Refusal("No layer gives damage grades for the buildings.")
    layer, scale = found
    dates = dates_in(draft.event, str(layer.role), take_period(terms))
    if len(dates) < 2:
        raise Refusal(f"That needs grades at two dates. Give them with --layer {layer.role}@DATE=PATH.")
    first, last = dates[0], dates[-1]
    layers = {"layer": f"@{layer.role}@{last}", "before": f"@{layer.role}@{first}"}
    draft.add("graded", "damage", **layers, area=f"@area@{last}?", before_area=f"@area@{first}?")
    if moved:
        for term in grades if scale == EMS_GRADES else ():
            term.value = term.value.replace("damaged", "just_damaged") if term.value == "damaged" else term.value
        before, after = (grades_of(terms, term, scale, draft) for term in grades)
        where = [condition("before", before), condition("after", after)]
        value = draft.add("value", "total", table="$graded.transitions", where=where)
        what = f"graded {' or '.join(before)} at {first} and {' or '.join(after)} at {last}"
        drop(terms, "grade", "transition", "change:change")
    else:
        way = str(terms.one("transition"))
        value, what = f"$graded.{way}", f"whose grade {way} from {first} to {last}"
    drop(terms, "ask:count", "subject:buildings", "subject:houses", "series", "group:grade", "whole")
    lead_with(draft, value)
    return Task(f"the number of buildings {what}, on ground mapped at both dates")
