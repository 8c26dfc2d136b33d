"""Growing and cleaning a mask. Each operation has a fixed reach, so a tile with that margin is exact."""

from functools import reduce
from itertools import product

import numpy as np

from aftermap.core.arrays import Bools
from aftermap.spatial.runs import Runs, linked_groups


def grow(seeds: Bools, allowed: Bools, steps: int) -> Bools:
    """`seeds`, and what can be reached from them in `steps` moves over `allowed` pixels."""
    if not steps or not seeds.any():
        return seeds
    # Eight pixels to a byte, the leftmost in its highest bit.
    grown, open_ground = np.packbits(seeds, axis=1), np.packbits(allowed, axis=1)
    for _ in range(steps):
        beside = (grown >> 1) | (grown * 2)
        beside[:, 1:] |= grown[:, :-1] * 128
        beside[:, :-1] |= grown[:, 1:] >> 7
        beside[1:] |= grown[:-1]
        beside[:-1] |= grown[1:]
        grown |= beside & open_ground
    return np.unpackbits(grown, axis=1, count=seeds.shape[1]).view(bool)


def drop_small_patches(mask: Bools, min_pixels: int) -> Bools:
    """Without the patches of fewer than `min_pixels`, joined by side or corner. Reaches `min_pixels - 1`."""
    if min_pixels <= 1 or mask.all() or not mask.any():
        return mask
    runs = Runs.of_mask(mask)
    patch = linked_groups(len(runs), *runs.contacts(corners=True))
    kept = mask.copy()
    kept[runs.where((np.bincount(patch, runs.length) < min_pixels)[patch]).cells()] = False
    return kept


def solid_blocks(mask: Bools, side: int) -> Bools:
    """The pixels that lie in a square of `side` which is true throughout. Reaches `side - 1`."""
    height, width = (max(length - side + 1, 0) for length in mask.shape)
    tall = reduce(np.logical_and, (mask[step : step + height] for step in range(side)))
    corners = reduce(np.logical_and, (tall[:, step : step + width] for step in range(side)))
    solid = np.zeros(mask.shape, dtype=bool)
    if corners.any():
        for down, across in product(range(side), repeat=2):
            solid[down : down + height, across : across + width] |= corners
    return solid
