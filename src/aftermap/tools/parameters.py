"""Parameters that several tools share."""

from typing import Annotated, Any, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field

from aftermap.core.text import suggest
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import OTHER_WAY_CLASSES, VEHICLE_ROAD_CLASSES
from aftermap.plans.tool import Setting, Takes
from aftermap.spatial.footprint import Footprint


def as_list(value: Any) -> Any:
    """Accept one name where a list is expected."""
    return [value] if isinstance(value, str) else value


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
ResultUnit: TypeAlias = Annotated[str | None, Field(description="Convert the result to this unit, such as ha or %.")]
Hazard: TypeAlias = Annotated[Footprint, Takes("The footprint of the hazard.")]
ZoneLayer: TypeAlias = Annotated[Features | None, Takes("Polygons to break the result down by.", geometry="polygon")]
Area: TypeAlias = Annotated[Raster | Features | None, Takes("Clips every figure.", geometry="polygon")]
NotObserved: TypeAlias = Annotated[
    Raster | Features | None, Takes("Cloud, or other ground that was not seen.", ("not_observed",), "polygon")
]
