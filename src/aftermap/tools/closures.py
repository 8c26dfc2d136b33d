"""The tool that lists what is closed on a road network."""

from dataclasses import replace
from typing import Annotated

from aftermap.impact.network import CAUSES, Network
from aftermap.layers.cards import Card, Column
from aftermap.layers.values import Quantity, Record
from aftermap.plans.tool import Takes, tool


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
    figures = {
        "closed_km": Quantity(value=float(closed.rows["length_km"].sum()), unit="km"),
        "bridges": Quantity(value=len(bridges), unit="bridges"),
    }
    return Record(fields={**figures, "closed_roads": closed, "unverified_bridges": bridges})
