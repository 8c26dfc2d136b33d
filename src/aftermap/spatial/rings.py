"""Polygons as the plain arrays of their rings. Whatever adds up over ground is a shell's amount less its holes'."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely

from aftermap.core.arrays import Floats, Geometries, Ints, expand, no_geometries
from aftermap.grid.flat import ring_arrays, starts_of

# Few enough for the working arrays of one chunk to stay in the processor's cache.
_CHUNK_VERTICES = 60_000


@dataclass(frozen=True, eq=False)
class Rings:
    """Ring `i` is `points[starts[i]:starts[i + 1]]`, closed, and runs either way round."""

    points: Floats
    starts: Ints
    # 1 for a shell, -1 for a hole.
    signs: Ints
    groups: Ints

    @classmethod
    def of(cls, polygons: Geometries, groups: Ints) -> "Rings":
        """Of single, non-empty polygons, each shell followed by its holes."""
        points, starts, shells = ring_arrays(polygons)
        signs = np.full(len(starts) - 1, -1, dtype=np.int8)
        signs[shells[:-1]] = 1
        return cls(points, starts, signs, np.repeat(groups, np.diff(shells)))

    @classmethod
    def joined(cls, parts: Sequence["Rings"]) -> "Rings":
        return cls(
            np.concatenate([part.points for part in parts]),
            starts_of(np.concatenate([np.diff(part.starts) for part in parts])),
            np.concatenate([part.signs for part in parts]),
            np.concatenate([part.groups for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.signs)

    def take(self, chosen: Ints) -> "Rings":
        sizes = np.diff(self.starts)[chosen]
        ring, position = expand(sizes)
        points = self.points.take(self.starts[chosen][ring] + position, axis=0)
        return Rings(points, starts_of(sizes), self.signs[chosen], self.groups[chosen])

    def chunks(self, vertices: int = _CHUNK_VERTICES) -> list["Rings"]:
        """Runs of whole rings, which share these arrays."""
        cuts = np.searchsorted(self.starts, np.arange(0, len(self.points), vertices))
        return [
            Rings(
                self.points[self.starts[a] : self.starts[b]],
                self.starts[a : b + 1] - self.starts[a],
                self.signs[a:b],
                self.groups[a:b],
            )
            for a, b in pairwise(np.unique(np.append(cuts, len(self))).tolist())
        ]

    def boxes(self) -> Floats:
        """West, south, east and north of each ring."""
        if not len(self):
            return np.empty((0, 4))
        first = self.starts[:-1]
        return np.column_stack([end.reduceat(x, first) for end in (np.minimum, np.maximum) for x in self.points.T])

    def sums(self, along: Floats) -> Floats:
        """For each ring, the sum over its edges of an amount given for every vertex but the last, and the next."""
        along = np.append(along, 0.0)
        along[self.starts[1:] - 1] = 0
        return np.add.reduceat(along, self.starts[:-1]) if len(self) else np.empty(0)

    def turning_areas(self) -> Floats:
        """On the plane: the integral of x dy, whose sign says which way round a ring runs."""
        x = self.points[:, 0] - np.repeat(self.points[self.starts[:-1], 0], np.diff(self.starts))
        return self.sums((x[:-1] + x[1:]) / 2 * np.diff(self.points[:, 1]))

    def polygons(self, *, with_holes: bool = True) -> Geometries:
        """One for each shell and the holes that follow it, or else one for every ring."""
        if not len(self):
            return no_geometries()
        shells = np.flatnonzero(self.signs > 0) if with_holes else np.arange(len(self))
        offsets = (self.starts, np.append(shells, len(self)))
        return np.asarray(shapely.from_ragged_array(shapely.GeometryType.POLYGON, self.points, offsets))
