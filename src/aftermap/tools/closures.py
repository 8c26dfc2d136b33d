"""The tool that lists what is closed on a road network."""

from dataclasses import replace
from typing import Annotated

import shapely

from aftermap.impact.network import CAUSES, Network
from aftermap.layers.cards import Card, Column
from aftermap.layers.values import Quantity, Record
from aftermap.plans.tool import Takes, tool
from aftermap.spatial.metric import lengths


def _foresee_closures(network: Card) -> Card:
    road = {"name": Column("text"), "road_class": Column("text"), "length_km": Column("number", "km")}
    lines = Card(kind="features", frame=network.frame, geometry="line", columns=road, measure="length_km")
    fields = {
        "closed_km": Card(kind="figure", unit="km"),
        "bridges": Card(kind="figure", unit="bridges"),
        "closed_roads": replace(lines, columns={**road, "cause": Column("text", levels=CAUSES)}),
        "unverified_bridges": lines,
    }
    return Card(kind="record", fields=fields)


@tool(foresee=_foresee_closures)
def road_closures(network: Annotated[Network, Takes("The result of road_network.")]) -> Record:
    """What is closed, and which bridges over water are only assumed to stand. Gives `closed_km`, the count `bridges`,
    and the lines `closed_roads` and `unverified_bridges`."""
    closed, bridges = network.closed_roads(), network.unverified_bridges()
    hazard = network.hazard
    closed_km = closed.rows["length_km"].sum()
    if hazard is not None and hazard.area is not None:
        closed_km = lengths(shapely.intersection(closed.geometries, hazard.area), hazard.metric).sum() / 1000
        bridges = replace(bridges, rows=bridges.rows[hazard.in_area(bridges.geometries)].reset_index(drop=True))
    figures = {
        "closed_km": Quantity(value=float(closed_km), unit="km"),
        "bridges": Quantity(value=len(bridges), unit="bridges"),
    }
    return Record(fields={**figures, "closed_roads": closed, "unverified_bridges": bridges})
