"""Names for the arrays that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Geometry: TypeAlias = Any
Geometries: TypeAlias = NDArray[np.object_]


def no_geometries() -> Geometries:
    return np.empty(0, dtype=object)


def sum_by(groups: Ints, weights: Floats, count: int) -> Floats:
    """The sum of the weights in each of `count` groups."""
    return np.bincount(groups, weights, minlength=count).astype(float)


def expand(counts: Ints) -> tuple[Ints, Ints]:
    """For items repeated `counts` times: which item each repeat belongs to, and its position within it."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
