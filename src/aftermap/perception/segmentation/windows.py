"""Running a network over an image in overlapping windows. This works on arrays, and knows no files."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from aftermap.core.arrays import Ints
from aftermap.core.errors import InputError
from aftermap.grid.tiles import Tile
from aftermap.perception.segmentation.card import NO_DATA, ModelCard
from aftermap.perception.segmentation.preprocessing import Stack, normalise

# One window's (channels, height, width) to its (classes, height, width).
Network: TypeAlias = Callable[[Stack], Stack]
Labels: TypeAlias = NDArray[np.uint8]
# Networks pool by powers of two up to this. A window that starts between their cells gives other answers.
_POOLING = 32


@dataclass(frozen=True)
class Axis:
    """The windows along one side of an image of `length` cells, once it is padded to `padded`."""

    length: int
    padded: int
    window: int
    origins: tuple[int, ...]

    def reaching(self, first: int, count: int) -> list[int]:
        return [origin for origin in self.origins if first - self.window < origin < first + count]

    def cells(self, first: int, last: int) -> Ints:
        """The image's cell at each position, mirrored past its end."""
        return np.pad(np.arange(self.length), (0, self.padded - self.length), mode="reflect")[first:last]

    def weights(self, origin: int, card: ModelCard) -> NDArray[np.float32]:
        """The outer quarter of an overlap sees too little around it, and counts for nothing. The middle half fades."""
        weights = np.ones(self.window, dtype=np.float32)
        if card.blending == "tapered" and card.overlap:
            rising = np.clip(2 * (np.arange(self.window, dtype=np.float32) + 0.5) / card.overlap - 0.5, 0, 1)
            if origin != self.origins[0]:
                weights *= rising
            if origin != self.origins[-1]:
                weights *= rising[::-1]
        return weights


def axes(card: ModelCard, shape: tuple[int, int]) -> tuple[Axis, Axis]:
    """For rows and for columns. The last window is moved back to end at the edge."""

    def grown(length: int) -> int:
        if card.padding == "reflect_square":
            return max(2 * card.window - side if side < card.window else side + -side % card.window for side in shape)
        if card.padding == "reflect" and length > card.window:
            return length + (card.window - length) % math.gcd(card.stride, _POOLING)
        return length if card.padding == "none" else max(length, card.window)

    def axis(length: int) -> Axis:
        padded = grown(length)
        window = min(card.window, padded)
        return Axis(length, padded, window, (*range(0, padded - window, card.stride), padded - window))

    return axis(shape[0]), axis(shape[1])


def segment_array(card: ModelCard, network: Network, channels: NDArray[np.generic]) -> Labels:
    """The class of each cell of unscaled (channels, height, width), and NO_DATA where a channel is NaN."""
    if channels.ndim != 3 or len(channels) != card.channels or not channels.size:
        raise InputError(f"{card.name}: takes an array of ({card.channels}, height, width), not {channels.shape}.")
    _, height, width = channels.shape

    def read(tile: Tile) -> Stack:
        return channels[:, tile.row : tile.row + tile.height, tile.col : tile.col + tile.width].astype(np.float32)

    return segment_tile(card, network, read, (height, width), Tile(0, 0, height, width))


def segment_tile(
    card: ModelCard, network: Network, read: Callable[[Tile], Stack], shape: tuple[int, int], tile: Tile
) -> Labels:
    """One tile of an image of `shape`. Windows are laid over the whole image, so the tiling changes no cell.

    Only one row of windows is held at a time.
    """
    down, across = axes(card, shape)
    tops, lefts = down.reaching(tile.row, tile.height), across.reaching(tile.col, tile.width)
    first, last = lefts[0], lefts[-1] + across.window
    inside = slice(tile.col - first, tile.col - first + tile.width)
    labels = np.empty(tile.shape, dtype=np.uint8)
    sums = np.zeros((len(card.legend), down.window, last - first), dtype=np.float32)
    for top, following in zip(tops, [*tops[1:], tops[-1] + down.window], strict=True):
        strip, known = normalise(card, _padded_strip(card, read, down, across, top, first, last))
        for left in lefts:
            span = slice(left - first, left - first + across.window)
            if known[:, span].any():
                scores = _scores(card, network, np.ascontiguousarray(strip[:, :, span]))
                sums[:, :, span] += scores * np.outer(down.weights(top, card), across.weights(left, card))
        # No later window reaches the rows above `following`.
        start, end = max(top, tile.row), min(following, tile.row + tile.height)
        if start < end:
            rows = slice(start - top, end - top)
            best = sums[:, rows, inside].argmax(axis=0)
            labels[start - tile.row : end - tile.row] = np.where(known[rows, inside], best, NO_DATA)
        kept = down.window - (following - top)
        sums[:, :kept] = sums[:, down.window - kept :]
        sums[:, kept:] = 0
    return labels


def _padded_strip(
    card: ModelCard, read: Callable[[Tile], Stack], down: Axis, across: Axis, top: int, first: int, last: int
) -> Stack:
    rows, cols = down.cells(top, top + down.window), across.cells(first, last)
    row, col = int(rows.min()), int(cols.min())
    strip = read(Tile(row, col, int(rows.max()) - row + 1, int(cols.max()) - col + 1))
    if top + down.window <= down.length and last <= across.length:
        return strip
    strip = strip[:, rows - row][:, :, cols - col]
    if card.padding == "zeros":
        strip[:, down.length - top :] = 0
        strip[:, :, across.length - first :] = 0
    return strip


def _scores(card: ModelCard, network: Network, window: Stack) -> Stack:
    scores, classes = network(window), len(card.legend)
    if len(scores) == 1 and classes == 2:
        scores = np.concatenate([np.zeros_like(scores) if card.output == "logits" else 1 - scores, scores])
    if len(scores) != classes:
        raise InputError(f"{card.name}: its network gives {len(scores)} classes, and its card's legend has {classes}.")
    if not np.isfinite(scores).all():
        raise InputError(f"{card.name}: its network gives values that are not numbers. Check the card's scaling.")
    if card.output == "probabilities" and (scores.min() < -0.01 or scores.max() > 1.01):
        raise InputError(f"{card.name}: its card promises probabilities, but its network's values leave 0 to 1.")
    if scores.shape[1:] != window.shape[1:]:
        scores = _enlarged(card, scores, window.shape[1:])
    if (card.output, card.averaging) == ("logits", "probabilities"):
        scores = np.exp(scores - scores.max(axis=0))
        scores /= scores.sum(axis=0)
    return scores


def _enlarged(card: ModelCard, scores: Stack, shape: tuple[int, ...]) -> Stack:
    """Many networks answer at a fraction of their input's size. One that crops instead would be misplaced."""
    from scipy.ndimage import zoom

    factors = np.divide(shape, scores.shape[1:])
    if not any(np.abs(np.divide(shape, 2**power) - scores.shape[1:]).max() < 1 for power in range(1, 6)):
        raise InputError(
            f"{card.name}: its network turns a window of {shape} cells into {scores.shape[1:]}, "
            "which is not the same ground at a half, a quarter or so on."
        )
    return np.stack([zoom(each, factors, order=1, mode="nearest", grid_mode=True) for each in scores])
