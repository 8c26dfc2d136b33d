"""Parameters that several tools share, and what those tools do with them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field

from aftermap.core.errors import InputError
from aftermap.core.text import suggest
from aftermap.layers.cards import Card, Column
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.values import Quantity
from aftermap.layers.vocabulary import OTHER_WAY_CLASSES, VEHICLE_ROAD_CLASSES
from aftermap.plans.tool import Setting, Takes
from aftermap.spatial.footprint import Footprint


def as_list(value: Any) -> Any:
    """Accept one name where a list is expected."""
    return [value] if isinstance(value, str) else value


def one_number(figure: Quantity, argument: str) -> float:
    if isinstance(figure.value, bool) or not isinstance(figure.value, int | float) or figure.value < 0:
        raise InputError(f"`{argument}` must be one number, 0 or more.")
    return figure.value


def with_numbers(table: Card, units: Mapping[str, str | None], measure: str) -> Card:
    """The card of a table once columns of these units are added."""
    added = {name: Column("number", unit) for name, unit in units.items()}
    return replace(table, columns={**table.columns, **added}, measure=measure, labels=None)


def _known_road_classes(classes: list[str]) -> list[str]:
    known = (*VEHICLE_ROAD_CLASSES, *OTHER_WAY_CLASSES)
    parents = list(dict.fromkeys(name.removesuffix("_link") for name in classes))
    if unknown := [name for name in parents if name not in known]:
        raise ValueError(f"'{unknown[0]}' is not a road class. {suggest(unknown[0], known)}")
    return parents


RoadClasses: TypeAlias = Annotated[
    list[str],
    BeforeValidator(as_list),
    AfterValidator(_known_road_classes),
    Field(min_length=1, description="The ways that count as roads, by their OpenStreetMap class."),
    Setting("Ways for vehicles, with tracks and unclassed lines; not railways or footways."),
]
Amount: TypeAlias = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Positive: TypeAlias = Annotated[float, Field(gt=0, allow_inf_nan=False)]
ResultUnit: TypeAlias = Annotated[str | None, Field(description="Convert the result to this unit, such as ha or %.")]
Hazard: TypeAlias = Annotated[Footprint, Takes("The footprint of the hazard.")]
ZoneLayer: TypeAlias = Annotated[Features | None, Takes("Polygons to break the result down by.", geometry="polygon")]
Area: TypeAlias = Annotated[Raster | Features | None, Takes("Clips every figure.", geometry="polygon")]
NotObserved: TypeAlias = Annotated[
    Raster | Features | None, Takes("Cloud, or other ground that was not seen.", ("not_observed",), "polygon")
]
