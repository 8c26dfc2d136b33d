"""Parameters that several tools share."""

from typing import Annotated, TypeAlias

from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.plans.tool import Takes
from aftermap.spatial.footprint import Footprint

Hazard: TypeAlias = Annotated[Footprint, Takes("The footprint of the hazard.")]
ZoneLayer: TypeAlias = Annotated[Features | None, Takes("Polygons to break the result down by.", geometry="polygon")]
Area: TypeAlias = Annotated[Raster | Features | None, Takes("Clips every figure.", geometry="polygon")]
NotObserved: TypeAlias = Annotated[
    Raster | Features | None, Takes("Cloud, or other ground that was not seen.", ("not_observed",), "polygon")
]
