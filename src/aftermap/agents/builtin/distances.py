"""'Within 500 m of X': what a straight-line distance is measured from."""

import math
from dataclasses import replace

from aftermap.agents.builtin.query import Filter, Refusal, Unclear
from aftermap.agents.builtin.spots import spot_at
from aftermap.agents.builtin.terms import Term, Terms
from aftermap.core.units import conversion
from aftermap.layers.event import Event

_TARGETS = ("name", "position", "hazard", "state:affected", "kind", "subject:roads", "subject:facilities", "layer")
_ON_THE_WAY = ("radius", "straight", "ask:far", "nearest", "quantifier:any")


def read_distance(terms: Terms, term: Term, event: Event) -> bool:
    """Turns a span of length into a filter, with the terms that say from where. False if none do."""
    assert term.span
    joint = terms.after(term, *_ON_THE_WAY)
    joint = terms.after(joint) if joint.text.lower() == "away" else joint
    around = terms.after(term).text.lower() == "around"
    target = joint if around else terms.after(joint, *_ON_THE_WAY)
    # 'More than 2 km of road' is an amount, and 'more than 1 m of water' a depth.
    measured = around or joint.is_("link:from") or (joint.is_("link:of") and term.value == "reach")
    if not (measured and target.is_(*_TARGETS)):
        return False
    if len(term.span.tests()) > 1:
        raise Unclear("I can apply one distance at a time: within it, or beyond it.")
    last, following = target, terms.after(target)
    if target.is_("kind") and following.is_("name"):
        target = last = following
    elif (target.is_("state", "hazard") and following.is_("subject:area", "subject:areas", "subject:zone")) or (
        target.is_("name") and following.is_("kind") and terms.first("subject", "kind") is not following
    ):
        last = following
    if terms.after(last).is_("link:or", "link:and") and terms.after(terms.after(last)).is_(*_TARGETS[:3], "kind"):
        raise Unclear("I can measure the distance from one thing at a time.")
    beyond = math.isinf(term.span.high)
    metres = term.span.tests()[0][1] * conversion(term.span.unit, "m")
    if not 0 < metres <= 1e6:
        raise Refusal(f"A distance must be more than 0 and at most 1,000 km, not '{term.text}'.")
    near = replace(origin_of(target, event), span=replace(term.span, low=-math.inf, high=metres, unit="m"))
    terms.merge(term, last, Term("filter", "", "", filter=replace(near, negated=beyond)))
    terms.take("straight")
    if near.values == ("hazard",) and not beyond:
        terms[:] = [each for each in terms if not each.is_("inclusive")]
    return True


def origin_of(target: Term, event: Event) -> Filter:
    """`values` is the sort of thing, and then which one."""
    name = target.name
    if target.is_("hazard", "state"):
        return Filter("near", ("hazard",))
    if target.is_("subject"):
        return Filter("near", (target.value,))
    if target.is_("kind", "layer"):
        return Filter("near", (target.kind, target.value))
    if name and not name.spots and len(name.zones) == 1:
        return Filter("near", ("zone", name.zones[0]))
    if name and name.road and not name.spots:
        return Filter("near", ("road", name.road))
    return Filter("near", ("spot",), spot=spot_at(target, event))
