"""The tool that works out debris."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from aftermap.core.errors import NotApplicableError
from aftermap.core.units import conversion
from aftermap.impact.response.debris import (
    DEBRIS_UNITS,
    HOUSE_M3_PER_M2,
    TONNES_PER_M3,
    TRUCK_T,
    Rates,
    debris_of_area,
    debris_of_buildings,
    debris_of_volume,
)
from aftermap.layers.cards import Card, record_card
from aftermap.layers.table import Features
from aftermap.layers.values import Quantity, Record
from aftermap.plans.tool import Mistake, Setting, Takes, tool
from aftermap.tables.conditions import find_column
from aftermap.tools.parameters import Amount, Positive, as_list, one_number, with_numbers

_Grade: TypeAlias = Literal["Possibly damaged", "Damaged", "Destroyed", "minor-damage", "major-damage", "destroyed"]


def _foresee_debris(
    buildings: Card | None,
    footprint_m2: float | None,
    volume_m3: Card | float | None,
    debris_storeys: float | str,
    height_m: float | str | None,
    **_: Any,
) -> Card:
    if sum(given is not None for given in (buildings, footprint_m2, volume_m3)) != 1:
        raise Mistake("give one of `buildings`, `footprint_m2` and `volume_m3`.")
    if isinstance(volume_m3, Card):
        conversion(volume_m3.unit or "m3", "m3")
    if buildings is not None and "grade" not in buildings.columns:
        raise NotApplicableError(f"{buildings.name or 'buildings'}: has no damage grades, so debris cannot be told.")
    rows = buildings or Card(kind="table")
    for column in (debris_storeys, height_m):
        if isinstance(column, str):
            find_column(column, rows.columns)
    figures = ({"buildings": "buildings"} if buildings else {}) | {"volume": "m3", "mass": "t", "truck_trips": "trips"}
    return record_card(figures, rows=with_numbers(rows, DEBRIS_UNITS, "volume_m3"))


@tool(foresee=_foresee_debris)
def debris(
    buildings: Annotated[Features | None, Takes("Buildings with a damage grade.")] = None,
    footprint_m2: Annotated[Amount | None, Field(description="Or the ground area of destroyed buildings.")] = None,
    volume_m3: Annotated[Quantity | Amount | None, Takes("Or a volume that is known already.")] = None,
    debris_grades: Annotated[
        list[_Grade],
        BeforeValidator(as_list),
        Field(min_length=1, description="The grades that count as a total loss."),
        Setting("FEMA 325 gives a formula for destroyed buildings only."),
    ] = ["Destroyed", "destroyed"],
    debris_storeys: Annotated[
        Positive | str,
        Field(description="Storeys of each building, or the column that holds them."),
        Setting("Aftermap's choice: the least that a building can have."),
    ] = 1,
    height_m: Annotated[
        Positive | str | None, Field(description="A height, or its column: use the formula for general buildings.")
    ] = None,
    debris_building_m2: Annotated[
        Positive | None,
        Field(description="The footprint of a building that is only a point."),
        Setting("None is assumed: without it, points are refused."),
    ] = None,
    debris_m3_per_m2: Annotated[
        Positive,
        Field(description="Debris from a square metre of a house's floor."),
        Setting("FEMA 325: 0.20 cubic yards a square foot."),
    ] = HOUSE_M3_PER_M2,
    debris_vegetation: Annotated[
        Literal["none", "light", "medium", "heavy"],
        Field(description="The plants around a house, which add 10, 30 or 50%."),
        Setting("FEMA 325 gives the factors. Aftermap's choice: the building alone."),
    ] = "none",
    debris_t_per_m3: Annotated[
        Positive, Field(description="The density of debris."), Setting("FEMA: 2 cubic yards to the US ton.")
    ] = TONNES_PER_M3,
    truck_t: Annotated[
        Positive, Field(description="The load of a truck in tonnes."), Setting("Hazus: 25 US tons.")
    ] = TRUCK_T,
    truck_m3: Annotated[
        Positive | None,
        Field(description="The load of a truck by volume, in place of truck_t."),
        Setting("None is assumed: trips are counted by mass."),
    ] = None,
) -> Record:
    """Debris from destroyed buildings by FEMA 325. Gives `volume` (m3), `mass` (t), `truck_trips`, the number of
    `buildings` if they are given, and `rows` with each one's `volume_m3` and `mass_t`."""
    rates = Rates(debris_storeys, height_m, debris_m3_per_m2, debris_vegetation, debris_t_per_m3, truck_t, truck_m3)
    if buildings is not None:
        return debris_of_buildings(buildings, debris_grades, debris_building_m2, rates)
    if volume_m3 is None:
        return debris_of_area(footprint_m2 or 0, rates)
    figure = volume_m3 if isinstance(volume_m3, Quantity) else Quantity(value=volume_m3)
    if figure.value is None:
        raise NotApplicableError(figure.reason or "The volume is unknown.")
    return debris_of_volume(one_number(figure, "volume_m3") * conversion(figure.unit or "m3", "m3"), rates)
