"""How alike two buildings are: in looks, and in where they stand."""

from dataclasses import dataclass

import numpy as np

from aftermap.core.arrays import Floats, Ints
from aftermap.perception.grading.features import Descriptions

# Damage comes in patches: neighbours this many building widths apart still tell of each other.
_NEIGHBOURHOOD = 15.0
_COMPONENTS = 48
_MOST_FOR_AXES = 3000


@dataclass(frozen=True, eq=False)
class Likeness:
    """Each of `looks` has a row for each building, with a mean square length of 1."""

    looks: tuple[Floats, ...]
    scene: Ints
    position: Floats

    def __len__(self) -> int:
        return len(self.scene)

    def kernels(self, rows: Ints, others: Ints) -> Floats:
        """An array of (kind, row, other) from 0 to 1: one kind for each of `looks`, then one for place."""
        kinds = [np.exp(-squared_distances(each[rows], each[others]) / 2) for each in self.looks]
        apart = np.sqrt(squared_distances(self.position[rows], self.position[others]))
        return np.stack([*kinds, np.exp(-apart / _NEIGHBOURHOOD) * (self.scene[rows, None] == self.scene[others])])


def likeness_of(described: Descriptions) -> Likeness:
    """Scaled over all the buildings, labelled or not."""
    looks = [_standard(described.appearance)]
    if described.learned is not None:
        looks.insert(0, _main_axes(described.learned.reshape(len(described.learned), -1)))
    if np.isfinite(described.change).any():
        filled = np.where(np.isnan(described.change), np.nanmean(described.change, axis=0), described.change)
        looks.append(_standard(filled))
    return Likeness(tuple(looks), described.scene, described.position)


def squared_distances(first: Floats, second: Floats) -> Floats:
    return np.maximum((first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T, 0)


def _standard(values: Floats) -> Floats:
    return _unit(np.clip((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-6), -4, 4))


def _unit(values: Floats) -> Floats:
    return values.astype(float) / (np.sqrt((values.astype(float) ** 2).sum(axis=1).mean()) + 1e-9)


def _main_axes(values: Floats) -> Floats:
    """Principal components, by a randomised range finder (Halko et al. 2011) on an even sample."""
    sample = values[:: -(-len(values) // _MOST_FOR_AXES)].astype(np.float32)
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + 1e-4
    sample = (sample - mean) / spread
    axes = np.random.default_rng(0).standard_normal((sample.shape[1], _COMPONENTS), dtype=np.float32)
    for _ in range(4):
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0].astype(np.float32)
    chunks = np.array_split(values, -(-len(values) // _MOST_FOR_AXES))
    return _unit(np.concatenate([(chunk - mean) / spread @ axes for chunk in chunks]))
