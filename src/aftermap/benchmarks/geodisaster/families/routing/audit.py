"""Checks the stored scores of the nine routes against the road edges that they follow."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import reduce
from operator import add
from typing import Any

from aftermap.benchmarks.geodisaster.calls import Call, Result
from aftermap.benchmarks.geodisaster.families.routing.package import (
    CANDIDATES,
    GROUPS,
    ROADS,
    ROUTE_IDS,
    SCORES,
    Line,
    Vertices,
    document,
    lines_of,
)
from aftermap.benchmarks.geodisaster.handles import Refusal

_SHELTER_KEYS = ("objective_cost_unit", "selected_shelter_name", "shelter_confidence", "shelter_candidate_id")
_Departures = Mapping[tuple[float, ...], list[tuple[Vertices, Line]]]


def audited_routes(call: Call) -> list[Result]:
    """The routes with their stored numbers, which the published ranking and answers use."""
    lines, departures = candidates(call), _departures(lines_of(call, ROADS))
    with document(call, SCORES) as scores:
        routes = scores["routes"]
        _require_nine(SCORES, [route["route_id"] for route in routes])
        for route in routes:
            name = route["route_id"]
            if route != lines[name].properties:
                raise Refusal(f"route {name} differs between {SCORES} and {CANDIDATES}.")
            if route["route_type"] not in GROUPS:
                raise Refusal(f"{SCORES}: route {name} has the unknown type {route['route_type']!r}.")
            _check(route, _edges_of(name, lines[name].vertices, departures))
        return [route | {key: route.get(key) for key in _SHELTER_KEYS} for route in routes]


def candidates(call: Call) -> dict[str, Line]:
    lines = lines_of(call, CANDIDATES)
    names = [str(line.properties.get("route_id")) for line in lines]
    _require_nine(CANDIDATES, names)
    for name, line in zip(names, lines, strict=True):
        if len(line.vertices) < 2:
            raise Refusal(f"{CANDIDATES}: route {name} is not a line of two or more vertices.")
    return dict(zip(names, lines, strict=True))


def total(values: Iterable[float]) -> float:
    """From left to right, as `sum` did in the Python that made the reference answers."""
    return reduce(add, values, 0.0)


def _require_nine(file: str, names: list[str]) -> None:
    if sorted(names) != sorted(ROUTE_IDS):
        raise Refusal(f"{file}: it must hold each of {', '.join(ROUTE_IDS)} once.")


def _departures(roads: list[Line]) -> _Departures:
    departures = defaultdict(list)
    for road in roads:
        if len(road.vertices) > 1:
            for vertices in (road.vertices, road.vertices[::-1]):
                departures[tuple(vertices[0])].append((vertices, road))
    return departures


def _edges_of(name: str, route: Vertices, departures: _Departures) -> list[Line]:
    edges, at = [], 0
    while at < len(route) - 1:
        fitting = [each for each in departures.get(tuple(route[at]), ()) if each[0] == route[at : at + len(each[0])]]
        if not fitting:
            raise Refusal(f"route {name} leaves the roads of {ROADS} at its vertex {at}.")
        vertices, road = max(fitting, key=lambda each: len(each[0]))
        edges.append(road)
        at += len(vertices) - 1
    return edges


def _check(route: Mapping[str, Any], edges: list[Line]) -> None:
    length = total(edge.length_m for edge in edges)
    exposure = total(edge.number("flood_risk") * edge.length_m for edge in edges)
    for key, found, tolerance in (
        ("distance_m", length, 0.011),
        ("distance_km", length / 1000, 0.00051),
        ("eta_min", total(edge.number("travel_time_min") for edge in edges), 0.011),
        ("risk_score", exposure / length if length else 0, 0.000051),
        ("objective_cost", total(edge.number(f"{route['route_type']}_weight") for edge in edges), 0.000051),
        ("node_count", len(edges) + 1, 0),
        ("blocked_edges", sum(edge.blocked for edge in edges), 0),
    ):
        if not abs(route[key] - found) <= tolerance:
            raise Refusal(f"route {route['route_id']} stores {key} {route[key]}, but its edges give {round(found, 6)}.")
