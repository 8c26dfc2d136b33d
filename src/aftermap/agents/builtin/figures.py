"""The steps of each measure."""

from collections.abc import Callable

from aftermap.agents.builtin.drafting import Draft, condition
from aftermap.agents.builtin.query import Filter, Query, Span
from aftermap.agents.builtin.selecting import Selection, within
from aftermap.agents.builtin.subjects import GROUPINGS, SUBJECTS
from aftermap.agents.builtin.totals import add_beside, add_grouped, add_total, add_whole, as_sum
from aftermap.spatial.zones import OUTSIDE, UNLOCATED

_SOME = Span(low=0)


def _amount(query: Query, selection: Selection, draft: Draft) -> None:
    draft.answer["value"] = add_total("value", query, selection, draft)
    if query.part:
        draft.answer["amount"] = add_total("amount", as_sum(query), selection, draft)
    if query.group:
        draft.answer[f"by_{query.group}"] = add_grouped(query, selection, draft)
    elif query.measure == "amount":
        several = [each for each in query.filters if each.facet in ("zone", "kind") and len(each.values) > 1]
        for each in (each for each in several if not each.negated):
            draft.answer[f"by_{each.facet}"] = add_total(f"by_{each.facet}", query, selection, draft, by=each.facet)


def _any(query: Query, selection: Selection, draft: Draft) -> None:
    draft.answer["value"] = add_total("value", query, selection, draft, how="any")
    draft.answer["amount"] = add_total("amount", query, selection, draft)


def _all(query: Query, selection: Selection, draft: Draft) -> None:
    values = {"amount": add_total("amount", query, selection, draft), "whole": add_whole(query, selection, draft)}
    # Two sums of the same rows may differ in the last digit.
    test = "amount >= whole * 0.999999999"
    possibly = {}
    if query.graded and not query.needs_hazard:
        values |= {"hidden": add_beside("unobserved", query, selection, draft, condition("grade", None))}
        possibly["possibly"] = draft.add("possibly", "calculate", expression=f"hidden + {test}", values=values)
    elif not query.travels and query.find("state") != Filter("state", ("observed",)):
        values |= {"hidden": add_beside("unobserved", query, selection, draft, condition("state", "unobserved"))}
        possibly["possibly"] = draft.add("possibly", "calculate", expression=f"hidden + {test}", values=values)
        # Reprojection leaves slivers of unobserved ground along the edges of a grid.
        test = f"min(hidden, whole * 0.00001) + {test}"
    value = draft.add("value", "calculate", expression=test, values=values)
    draft.answer |= {"value": value, "amount": "$amount", **possibly}
    if possibly:
        draft.answer["hidden"] = values["hidden"]


def _exceeds(query: Query, selection: Selection, draft: Draft) -> None:
    assert query.threshold
    amount = add_total("amount", query, selection, draft)
    subject = SUBJECTS[query.subject]
    unit = query.threshold.unit or (
        "" if query.subject in ("patches", "bridges") else "people" if query.column else subject.noun
    )
    test = " and ".join(f"amount {op} '{end!r} {unit}'" for op, end in query.threshold.tests())
    draft.answer |= {
        "value": draft.add("value", "calculate", expression=test, values={"amount": amount}),
        "amount": amount,
    }


def _list(query: Query, selection: Selection, draft: Draft) -> None:
    rows, where = selection.rows, selection.where(query.filters)
    if query.subject == "roads":
        # A road is many rows, so they are gathered by name.
        rows = draft.add("chosen", "filter_rows", table=rows, where=where) if where else rows
        rows, where = draft.add("by_name", "group", table=rows, by="name"), within("value", _SOME)
    draft.answer["value"] = draft.add("value", "total", table=rows, how="list", column="name", where=where)
    draft.answer["amount"] = add_total("amount", query, selection, draft)


def _rank(query: Query, selection: Selection, draft: Draft) -> None:
    order = "lowest" if query.lowest else "highest"
    if query.subject == "patches":
        where = selection.where(query.filters)
        rows = draft.add("chosen", "filter_rows", table=selection.rows, where=where) if where else selection.rows
        rows = draft.add("sized", "add_column", table=rows, name="size", expression="area_km2", unit=query.unit)
        draft.add("ranked", "rank", table=rows, by="size", order=order, top=query.top)
        draft.answer["value"] = "$ranked.values"
        return
    table = add_grouped(query, selection, draft)
    ranked = draft.add("some", "filter_rows", table=table, where=within("value", _SOME)) if query.above_zero else table
    if query.place > 1:
        # The last of the leading ones.
        ranked = draft.add("leading", "rank", table=ranked, order=order, top=query.place) + ".rows"
        order = "highest" if query.lowest else "lowest"
    draft.add("ranked", "rank", table=ranked, order=order, top=1 if query.top is None else query.top or None)
    if query.top is not None:
        draft.answer |= {"value": "$ranked.names", "values": "$ranked.values"}
    elif query.figure_first:
        draft.answer |= {"value": "$ranked.first_value", "name": "$ranked.first"}
    else:
        draft.answer |= {"value": "$ranked.first", "amount": "$ranked.first_value"}
    draft.answer[f"by_{query.group}"] = table


def _groups(query: Query, selection: Selection, draft: Draft) -> None:
    assert query.group
    column, table = GROUPINGS[query.group].column, add_grouped(query, selection, draft)
    real = [condition(column, [OUTSIDE, UNLOCATED], "!=")] if column == "zone" else []
    where = real + within("value", query.threshold or _SOME)
    names = draft.add("names", "total", table=table, how="list", column=column, where=where)
    count = draft.add("count", "total", table=table, how="count", where=where)
    values = {"count": count, "groups": draft.add("groups", "total", table=table, how="count", where=real)}
    if query.measure == "group_share":
        draft.answer["value"] = draft.add("value", "calculate", expression="count / groups", values=values, unit="%")
    elif query.measure == "group_any":
        draft.answer["value"] = draft.add("value", "calculate", expression="count > 0", values={"count": count})
    else:
        draft.answer["value"] = names if query.measure == "groups" else count
    draft.answer |= {"names": names, **values, f"by_{query.group}": table}


def _group_mean(query: Query, selection: Selection, draft: Draft) -> None:
    assert query.group
    column, table = GROUPINGS[query.group].column, add_grouped(query, selection, draft)
    real = [condition(column, [OUTSIDE, UNLOCATED], "!=")] if column == "zone" else []
    real += within("value", _SOME) if query.above_zero else []
    draft.answer["value"] = draft.add("value", "total", table=table, how="mean", where=real)
    draft.answer[f"by_{query.group}"] = table


def _two_sides(query: Query, selection: Selection, draft: Draft) -> None:
    sides = query.find(str(query.group))
    assert sides and query.group
    values = {}
    for name, side in zip(("first", "second"), sides.values, strict=True):
        one = Selection(
            selection.rows, selection.conditions | {sides: [condition(GROUPINGS[query.group].column, side)]}
        )
        values[name] = add_total(name, query, one, draft)
    a, b = reversed(values) if query.lowest else values
    expression = {"gap": f"abs({a} - {b})", "difference": f"{a} - {b}", "greater": f"{a} > {b}", "ratio": f"{a} / {b}"}[
        query.measure
    ]
    draft.answer |= {"value": draft.add("value", "calculate", expression=expression, values=values), **values}


MEASURES: dict[str, Callable[[Query, Selection, Draft], None]] = {
    **dict.fromkeys(("amount", "share", "mean", "max", "min"), _amount),
    **dict.fromkeys(("groups", "group_count", "group_share", "group_any"), _groups),
    **dict.fromkeys(("gap", "difference", "greater", "ratio"), _two_sides),
    "group_mean": _group_mean,
    "any": _any,
    "all": _all,
    "exceeds": _exceeds,
    "list": _list,
    "rank": _rank,
}
