"""Growing and cleaning a mask. Each operation has a fixed reach, so a tile with that margin is exact."""

import numpy as np

from aftermap.core.arrays import Bools

_EIGHT_NEIGHBOURS = np.ones((3, 3), dtype=bool)


def grow(seeds: Bools, allowed: Bools, steps: int) -> Bools:
    """`seeds`, and what can be reached from them in `steps` moves over `allowed` pixels."""
    from scipy import ndimage

    return ndimage.binary_dilation(seeds, iterations=steps, mask=allowed) if steps and seeds.any() else seeds


def drop_small_patches(mask: Bools, min_pixels: int) -> Bools:
    """Without the patches of fewer than `min_pixels`, joined by side or corner. Reaches `min_pixels - 1`."""
    from scipy import ndimage

    if min_pixels <= 1 or mask.all() or not mask.any():
        return mask
    labels, _ = ndimage.label(mask, _EIGHT_NEIGHBOURS)
    return mask & (np.bincount(labels.ravel()) >= min_pixels)[labels]
