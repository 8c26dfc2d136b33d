"""Runs to polygons: those of GDAL's polygonizer, in its order and from its first corners, but much sooner."""

from dataclasses import dataclass

import numpy as np

from aftermap.core.arrays import Ints
from aftermap.spatial.runs import Runs, linked_groups


@dataclass(frozen=True, eq=False)
class Outlines:
    """One polygon for each region of equal cells joined by their sides, as Shapely's ragged arrays."""

    # Column and row. Rings are closed, and a polygon's holes follow its shell.
    corners: Ints
    ring_starts: Ints
    polygon_starts: Ints
    values: Ints
    cell_counts: Ints


def outline(runs: Runs) -> Outlines:
    """There must be at least one run."""
    region = _regions(runs)
    # Side 2i is the left of run i and leads down; side 2i + 1 is its right and leads up.
    col, row, owner = np.c_[runs.start, runs.stop].ravel(), runs.row.repeat(2), region.repeat(2)
    following = _following(col, row, owner)
    side, ring = _walk(following, owner)

    # Where the next side is in another column, the ring turns twice.
    turns = col[following[side]] != col[side]
    side, ring = side[turns], ring[turns]
    level = row[side] + 1 - side % 2
    corners = np.c_[col[side], level, col[following[side]], level].reshape(-1, 2)
    sizes = 2 * np.bincount(ring)
    starts = np.cumsum(sizes) - sizes
    ring_owner = owner[side[starts // 2]]
    is_shell = np.diff(ring_owner, prepend=-1) > 0

    # Each ring begins and ends at its top left corner: the last one reached on a shell, the first on a hole.
    within = np.arange((sizes + 1).sum()) - (starts + np.arange(len(sizes))).repeat(sizes + 1)
    closed = starts.repeat(sizes + 1) + (within - is_shell.repeat(sizes + 1)) % sizes.repeat(sizes + 1)
    values = np.empty(is_shell.sum(), dtype=runs.value.dtype)
    values[region] = runs.value
    return Outlines(
        corners[closed],
        np.r_[0, np.cumsum(sizes + 1)],
        np.r_[np.flatnonzero(is_shell), len(sizes)],
        values,
        np.bincount(region, runs.length).astype(np.int64),
    )


def _regions(runs: Runs) -> Ints:
    """The region of each run. GDAL orders them by their last row, then by the label that survived its merges."""
    lower, upper = runs.contacts()
    alike = runs.value[lower] == runs.value[upper]
    lower, upper = lower[alike], upper[alike]
    # A run takes the label above its first cell, or a new one.
    label: Ints = np.arange(len(runs))
    inherits = runs.start[upper] <= runs.start[lower]
    label[lower[inherits]] = upper[inherits]
    label = _roots(label)

    # Any other label that it meets above gives way to its own.
    meetings = (label[lower] * len(runs) + label[upper])[label[lower] != label[upper]]
    first_meetings = meetings[np.sort(np.unique(meetings, return_index=True)[1])]
    winners: dict[int, int] = {}

    def winner(each: int) -> int:
        while (parent := winners.get(each, each)) != each:
            winners[each] = winners.get(parent, parent)
            each = winners[each]
        return each

    for own, met in zip(*(part.tolist() for part in np.divmod(first_meetings, len(runs))), strict=True):
        winners[winner(met)] = winner(own)
    label[list(winners)] = list(winners.values())
    label = _roots(label)

    last_row = np.zeros(len(runs), dtype=np.int64)
    np.maximum.at(last_row, label, runs.row)
    survivors = np.flatnonzero(label == np.arange(len(runs)))
    rank = np.empty(len(runs), dtype=np.int64)
    rank[survivors[np.argsort(last_row[survivors], kind="stable")]] = np.arange(len(survivors))
    return rank[label]


def _roots(parent: Ints) -> Ints:
    while not np.array_equal(further := parent[parent], parent):
        parent = further
    return parent


def _following(col: Ints, row: Ints, owner: Ints) -> Ints:
    """The side after each. On a line between two rows, the ends of a region's sides pair up from left to right."""
    count = len(col)
    is_right = np.arange(count) % 2
    # Where a region meets itself at a corner, the left side pairs first. That keeps each ring simple.
    pitch = 2 * (int(col.max()) + 1)
    top = (owner * (int(row.max()) + 2) + row) * pitch + 2 * col + is_right
    one, other = np.argsort(np.r_[top + pitch * (1 - is_right), top + pitch * is_right]).reshape(-1, 2).T
    following = np.empty(count, dtype=np.int64)
    following[np.minimum(one, other)] = np.maximum(one, other) - count
    return following


def _walk(following: Ints, owner: Ints) -> tuple[Ints, Ints]:
    """All sides, ring after ring and each ring from its first side in reading order; and their rings' numbers."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order

    count = len(following)
    every = np.arange(count)
    group = linked_groups(count, every, following)
    heads = np.full(group.max() + 1, count)
    np.minimum.at(heads, group, every)
    heads = heads[np.lexsort((heads, owner[heads]))]
    # Leading each ring's last side to the next ring makes one path, which SciPy walks.
    preceding, path = np.empty_like(following), following.copy()
    preceding[following] = every
    path[preceding[heads]] = np.roll(heads, -1)
    graph = csr_array((np.ones(count), path, np.arange(count + 1)), shape=(count, count))
    side = breadth_first_order(graph, heads[0], return_predecessors=False)
    return side, np.cumsum(np.diff(group[side], prepend=-1) != 0) - 1
