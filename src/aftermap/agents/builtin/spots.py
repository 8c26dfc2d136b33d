"""A name or coordinates as one point."""

import re

from aftermap.agents.builtin.names import features_of
from aftermap.agents.builtin.query import Refusal, Spot, Unclear
from aftermap.agents.builtin.terms import Term
from aftermap.layers.event import Event

# The first of these layers settles which coordinate is the latitude.
_MAPPED_ROLES = ("roads", "area", "zones", "buildings", "facilities", "places", "shelters")
# How far outside the box around that layer a position may lie, in degrees.
_MARGIN = 0.5


def spot_of(term: Term) -> Spot:
    assert term.name
    if not term.name.spots:
        what = "a zone" if term.name.zones else "a road"
        raise Refusal(f"'{term.name.label}' is {what}, not one point. Name a place or facility, or give coordinates.")
    if len(term.name.spots) > 1:
        role = term.name.spots[0].role
        raise Refusal(f"Several {role} are called '{term.name.label}'. Give the code or coordinates of the one meant.")
    return term.name.spots[0]


def spot_at(term: Term, event: Event) -> Spot:
    if term.kind == "name":
        return spot_of(term)
    parts = re.findall(r"(la|lo|ln)?[a-z\s:=]*([-−]?[\d.]+)\s*°?\s*([nsew]\b)?", term.value)
    a, b = (float(digits.replace("−", "-")) * (-1 if side in ("s", "w") else 1) for _, digits, side in parts)
    axis, _, side = parts[0]
    orders = [(b, a)] if axis == "la" or side in ("n", "s") else [(a, b)] if axis or side else [(a, b), (b, a)]
    layers = (features_of(event, role) for role in _MAPPED_ROLES)
    if (layer := next((each for each in layers if each is not None), None)) is not None:
        west, south, east, north = layer.bounds
        orders = [
            (x, y) for x, y in orders if west - _MARGIN < x < east + _MARGIN and south - _MARGIN < y < north + _MARGIN
        ]
        if not orders:
            raise Refusal(f"The position {term.text} is far from everything in these layers.")
    orders = [(x, y) for x, y in orders if abs(y) <= 90]
    if len(set(orders)) != 1:
        raise Unclear(f"Say which of {term.text} is the latitude, as in 'lat {a}, lon {b}'.")
    x, y = orders[0]
    return Spot(f"latitude {y}, longitude {x}", position=(x, y))
