"""Which rows are held out, and in what order the rest are read."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

_FEWEST_ROWS = 4


def held_out_groups(tasks_in: Mapping[str, int], *, rows: int, share: float, seed: int) -> set[str]:
    """Whole groups, in shuffled order, until they hold `share` of the tasks. None if a side would be empty."""
    if rows < _FEWEST_ROWS or share <= 0:
        return set()
    names = sorted(tasks_in)
    random.Random(seed).shuffle(names)
    wanted, held = max(1, round(share * sum(tasks_in.values()))), Counter[str]()
    for name in names:
        if held.total() < wanted:
            held[name] = tasks_in[name]
    return set(held) if len(held) < len(names) else set()


def drawn(weights: Sequence[float], count: int, rng: np.random.Generator, *, replacement: bool) -> list[int]:
    """`count` rows, in proportion to their weights. Without `replacement`, each epoch is as even as it can be."""
    shares = np.asarray(weights) / sum(weights)
    if replacement:
        return rng.choice(len(shares), size=count, p=shares).tolist()
    order: list[int] = []
    while size := min(len(shares), count - len(order)):
        shuffled = rng.permutation(len(shares))
        marks = (rng.random() + np.arange(size)) / size
        order += rng.permutation(shuffled[np.searchsorted(np.cumsum(shares[shuffled])[:-1], marks)]).tolist()
    return order
