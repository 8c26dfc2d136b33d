"""A generated town as DORA's tools meet it: ragged masks with specks, the layers made from them, and places."""

import numpy as np
from scipy import ndimage
from skimage import draw


def smooth_noise(random: np.random.Generator, side: int, scale: float) -> np.ndarray:
    field = ndimage.gaussian_filter(random.standard_normal((side, side), dtype=np.float32), scale)
    return field / field.std()


def ragged(random: np.random.Generator, inside: np.ndarray) -> np.ndarray:
    """With the wavering outlines and the specks of a segmenter's output."""
    side = len(inside)
    wavering = ndimage.gaussian_filter(inside.astype(np.float32), 2) + 0.1 * smooth_noise(random, side, 2.5) > 0.5
    return wavering ^ (smooth_noise(random, side, 1.5) > 3.4)


def road_mask(random: np.random.Generator, side: int, block: int = 128, half_width: int = 7) -> np.ndarray:
    """A crooked grid of streets: 1 intact, 2 and 3 damaged."""
    count = side // block
    corners = (np.indices((count, count)).T + 0.5 + random.uniform(-0.2, 0.2, (count, count, 2))) * block
    middle = np.zeros((side, side), bool)
    for starts, ends in ((corners[:-1], corners[1:]), (corners[:, :-1], corners[:, 1:])):
        for start, end in zip(starts.reshape(-1, 2).astype(int), ends.reshape(-1, 2).astype(int), strict=True):
            middle[draw.line(*start, *end)] |= random.random() < 0.9
    road = ragged(random, ndimage.distance_transform_edt(~middle) <= half_width)
    return (road * (1 + np.digitize(smooth_noise(random, side, block / 5), [1.3, 1.8]))).astype(np.uint8)


def building_mask(random: np.random.Generator, side: int, plot: int = 48) -> np.ndarray:
    """Houses in damage classes 1 to 4; some lie in two."""
    built = np.zeros((side, side), bool)
    for row, col in np.ndindex(side // plot, side // plot):
        if random.random() < 0.6:
            cos, sin = np.cos(angle := random.uniform(0, np.pi)), np.sin(angle)
            outline = (np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]]) * random.uniform(7, 16, 2)) @ [
                [cos, sin],
                [-sin, cos],
            ]
            built[draw.polygon(*(outline + (np.array([row, col]) + 0.5) * plot).T, built.shape)] = True
    classes = 1 + np.digitize(smooth_noise(random, side, 40), [0, 0.6, 1.2])
    return (ragged(random, built) * classes).astype(np.uint8)


def flood_masks(random: np.random.Generator, side: int) -> list[np.ndarray]:
    """Three dates, as the water rises and falls."""
    ground = smooth_noise(random, side, 30)
    return [ragged(random, ground < level).astype(np.uint8) for level in (-1.2, -0.5, -0.9)]
