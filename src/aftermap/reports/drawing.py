"""A map or chart as the result of a step."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from aftermap.layers.values import Quantity

Theme: TypeAlias = Literal["auto", "extent", "damage", "route", "access", "change", "zones", "ranking", "series"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Drawing(Quantity):
    """Its `value` says what it shows. That is what evidence holds, as the dots depend on the fonts installed."""

    theme: str
    png: NDArray[np.uint8]
