"""A run's figures in words, or the reason why they must not be given as an answer."""

import re
from collections.abc import Mapping
from typing import Any

from aftermap.agents.builtin.query import IMPACT_FACETS, Query, Refusal, Task, Trip
from aftermap.agents.builtin.subjects import GROUPINGS, SUBJECTS
from aftermap.core.display import show
from aftermap.core.text import listing
from aftermap.layers.table import Table
from aftermap.plans.evidence import Figure
from aftermap.plans.executor import Run
from aftermap.spatial.zones import OUTSIDE, UNLOCATED

_ASIDES = {
    "unobserved": "Not observed, and so neither {0}",
    "depth_unknown": "Flooded to an unknown depth, and left out",
    "cut_off": "Cut off",
    "never_connected": "Without a route even before the event",
    "ungraded": "Without a grade, and left out",
}
# A zone counts as wholly observed from this share.
WHOLE_PCT = 99.5
_Figures = Mapping[str, Figure]


def text_of(query: Query | Trip | Task, run: Run) -> str:
    """Raises Refusal where the headline is missing, or would mislead."""
    figures = run.evidence.answer
    if isinstance(query, Trip):
        return _trip(query, run)
    if isinstance(query, Task):
        return _task(query, run)
    _check(query, run)
    return " ".join([_headline(query, figures), *_tables(query, figures, run), *_asides(query, figures)])


def _task(task: Task, run: Run) -> str:
    figures = run.evidence.answer
    if task.about:
        _check(task.about, run)
    if "value" not in figures:
        raise Refusal(run.omitted.get("value", "It cannot be told from these layers."))
    shown = {name: _cells(name, run) if _is_table(each) else _show(each) for name, each in figures.items()}
    known = {name for name, each in figures.items() if each.value not in (None, [])}
    shown |= {axis: f"{figures[axis].value:.4f}" for axis in ("longitude", "latitude") if axis in known}
    if {"latitudes", "longitudes"} <= known:
        pairs = zip(figures["latitudes"].value, figures["longitudes"].value, strict=True)
        shown["positions"], known = (
            "; ".join(f"latitude {y:.4f}, longitude {x:.4f}" for y, x in pairs),
            {*known, "positions"},
        )
    sentences = [
        sentence.format_map(shown)
        for sentence in task.sentences
        if set(re.findall(r"{(\w+)", sentence)) <= known
        and all(figures[name].value for name in re.findall(r"{(\w+)!s", sentence))
    ]
    sentences += _asides(task.about, figures) if task.about else []
    return " ".join(sentence[:1].upper() + sentence[1:] for sentence in sentences) or "None."


def _cells(name: str, run: Run) -> str:
    """A table as its first column and its measure."""
    table = run.answer[name]
    assert isinstance(table, Table)
    measure = table.measure or "value"
    rows = [(next(iter(row.values())), row[measure]) for row in run.evidence.answer[name].value]
    rows = [(label, amount) for label, amount in rows if amount or label not in (OUTSIDE, UNLOCATED)]
    return listing(
        (f"{str(label).split('@')[-1]} {show(amount, table.units.get(measure))}" for label, amount in rows), limit=30
    )


def _asides(query: Query, figures: _Figures) -> list[str]:
    states = "flooded nor dry" if query.hazard.key == "flood" else "affected nor safe"
    own = {value for each in query.conditions if len(each.values) == 1 for value in each.values}
    sentences = [
        f"{words.format(states)}: {_show(figures[name])}."
        for name, words in _ASIDES.items()
        if name in figures and figures[name].value and name not in own
    ]
    if "usable_capacity" in figures:
        usable, exposed = (_show(figures[f"{name}_capacity"]) for name in ("usable", "exposed"))
        sentences.insert(0, f"Usable capacity: {usable}. In shelters that are {query.hazard.affected}: {exposed}.")
    if "assessed_pct" in figures and figures["assessed_pct"].value < WHOLE_PCT:
        sentences.append(f"Only {_show(figures['assessed_pct'])} of the ground within that distance was assessed.")
    if "of_entire" in figures and "of_assessed" in figures:
        entire, assessed = figures["of_entire"], figures["of_assessed"]
        if entire.value and assessed.value and abs(assessed.value / entire.value - 1) > 1 - WHOLE_PCT / 100:
            reach = ", as far as the population layer covers it" * (query.subject == "people")
            sentences.append(f"Of the whole zone{reach}: {_show(entire)}. Of its assessed part: {_show(assessed)}.")
    for row in _zones_observed(figures):
        if row["observed_pct"] < WHOLE_PCT:
            sentences.append(f"Only {show(row['observed_pct'], '%')} of {row['zone']} was assessed and observed.")
    return sentences


def _show(figure: Figure) -> str:
    return show(figure.value, figure.unit)


def _zones_observed(figures: _Figures) -> list[dict[str, Any]]:
    rows = figures["zones_observed"].value if "zones_observed" in figures else []
    return [row for row in rows if row["observed_pct"] is not None]


def _check(query: Query, run: Run) -> None:
    figures = run.evidence.answer
    if "zones_observed" in run.omitted:
        raise Refusal(run.omitted["zones_observed"])
    judged = any(
        each.facet in IMPACT_FACETS and each.facet != "grade" and "observed" not in "".join(each.values)
        for each in query.conditions
    )
    if judged and (unseen := [row["zone"] for row in _zones_observed(figures) if row["observed_pct"] < 1e-6]):
        raise Refusal(
            f"No part of {listing(unseen)} was observed, so nothing is known of the {query.hazard.noun} there."
        )
    if "assessed_pct" in figures and not figures["assessed_pct"].value and (query.needs_hazard or query.graded):
        raise Refusal("None of the ground within that distance was assessed, so nothing is known of it.")
    if "outline_pct" in figures and not figures["outline_pct"].value:
        raise Refusal("None of that outline lies in the assessed area, so nothing is known of it.")
    if "value" not in figures:
        raise Refusal(run.omitted.get("value", "It cannot be told from these layers."))
    value = figures["value"].value
    nothing = "whole" in figures and not figures["whole"].value
    if nothing and query.spot:
        raise Refusal(f"{query.spot.label} lies outside the assessed area, so nothing is known of it.")
    if nothing and query.measure == "all":
        raise Refusal(f"There are no such {SUBJECTS[query.subject].noun} in the assessed area.")
    if value is False and "possibly" in figures and figures["possibly"].value:
        raise Refusal(
            f"That holds wherever it was observed, but {_show(figures['hidden'])} were not observed or graded."
        )
    if query.measure == "list" and not value and "amount" in figures and figures["amount"].value:
        raise Refusal("None of them has a name in its layer. Ask how many there are instead.")


def _headline(query: Query, figures: _Figures) -> str:
    value, shown = figures["value"], {name: _show(figure) for name, figure in figures.items() if not _is_table(figure)}
    of_whole = f" of {shown['whole']}" if "whole" in shown else ""
    answer = shown["value"].capitalize() if isinstance(value.value, bool) else shown["value"]
    if query.spot:
        return f"{answer}."
    if "first" in shown and (sides := query.find(str(query.group))):
        return f"{answer}: {sides.values[0]} has {shown['first']}, and {sides.values[1]} {shown['second']}."
    if "names" in shown:
        count = f"{shown['count']} of {shown['groups']} {GROUPINGS[str(query.group)].plural}"
        return f"{answer + ': ' if query.measure in ('group_share', 'group_any') else ''}{count} ({shown['names']})."
    if "values" in figures:
        amounts = (show(amount, figures["values"].unit) for amount in figures["values"].value)
        return f"{listing((f'{n} ({a})' for n, a in zip(value.value, amounts, strict=True)), limit=30)}."
    if query.measure == "rank" and query.subject != "patches":
        return f"{answer}: {shown.get('amount') or shown['name']}."
    if query.measure == "list":
        unnamed = query.subject == "roads" or ("amount" in figures and len(value.value) < figures["amount"].value)
        return f"{shown.get('amount', 'Some')}{of_whole}: {answer}.{' Those without a name are not listed.' * unnamed}"
    if "amount" in shown:
        return f"{answer}: {shown['amount']}{of_whole}."
    return f"{answer}, out{of_whole} in all." if of_whole else f"{answer}."


def _is_table(figure: Figure) -> bool:
    return isinstance(figure.value, list) and any(isinstance(row, dict) for row in figure.value)


def _tables(query: Query, figures: _Figures, run: Run) -> list[str]:
    sentences = []
    named = (sides := query.find(query.group or "zone")) is not None and not sides.negated
    for key, grouping in GROUPINGS.items():
        if (table := figures.get(f"by_{key}")) is None:
            continue
        unit = getattr(run.answer[f"by_{key}"], "units", {}).get("value")
        rows = [(row[grouping.column], row["value"]) for row in table.value]
        rows = [(name, amount) for name, amount in rows if amount or name not in (OUTSIDE, UNLOCATED)]
        # A layer of damaged buildings says nothing of the intact ones, so an empty grade is not worded as none.
        rows = [(name, amount) for name, amount in rows if amount or key != "grade"]
        if query.measure in ("amount", "share", "mean", "max", "group_mean") or (query.measure == "rank" and named):
            cells = (
                f"{name or ('ungraded' if key == 'grade' else 'unstated')} {show(amount, unit)}"
                for name, amount in rows
            )
            sentences.append(f"By {grouping.noun}: {listing(cells, limit=30)}.")
        elif unknown := [name for name, amount in rows if amount is None]:
            sentences.append(f"Nothing is known of {listing(unknown)}.")
    return sentences


def _trip(trip: Trip, run: Run) -> str:
    figures = run.evidence.answer
    if "reachable" not in figures:
        raise Refusal(run.omitted.get("reachable", "It cannot be told from these layers."))
    shown = {name: _show(figure) for name, figure in figures.items()}
    before = ""
    if "km_before" in shown and not trip.before:
        before = f" Before the {trip.hazard.noun} it was {shown['km_before']} and {shown['minutes_before']}."
    opening = f"{shown['value'].capitalize()}. " if trip.wanted in ("reachable", "cut_off") and "value" in shown else ""
    if not figures["reachable"].value:
        return f"{opening}There is no route. {shown['reason']}{before}"
    route = f"The {trip.preference} route to {shown['destination']} is {shown['km']} and takes {shown['minutes']}."
    return f"{opening or shown.get('value', 'Unknown') + '. '}{route}{before}"
