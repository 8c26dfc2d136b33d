"""Parameters that the tools on a road network share."""

from typing import Annotated, TypeAlias

from pydantic import BeforeValidator, Field

from aftermap.impact.network import Network
from aftermap.plans.tool import Setting, Takes
from aftermap.tools.parameters import as_list

Roads: TypeAlias = Annotated[Network, Takes("The result of road_network.")]
Position: TypeAlias = Annotated[list[Annotated[float, Field(allow_inf_nan=False)]], Field(min_length=2, max_length=2)]
OriginSnap: TypeAlias = Annotated[
    float,
    Field(gt=0, le=50_000, description="How far an origin may lie from its road, in metres."),
    Setting("Aftermap's choice: about 25 minutes on foot."),
]
DestinationSnap: TypeAlias = Annotated[
    float,
    Field(gt=0, le=50_000, description="How far a destination may lie from its road, in metres."),
    Setting("Aftermap's choice: a facility further from every road lies beyond the mapped network."),
]
CloseDestinations: TypeAlias = Annotated[
    bool,
    Field(description="Whether a destination is out of use if graded unusable or standing where a road would close."),
    Setting("Aftermap's choice: reaching a flooded clinic helps nobody."),
]
Kinds: TypeAlias = Annotated[
    Annotated[list[str], BeforeValidator(as_list), Field(min_length=1)] | None,
    Field(description="Keep only destinations of these kinds, such as hospital."),
]
