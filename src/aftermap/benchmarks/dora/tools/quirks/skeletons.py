"""The published tracing of a road mask. It cuts edges at every bend, and can judge a washed-out edge intact."""

from collections.abc import Iterator

import numpy as np

from aftermap.benchmarks.dora.tools.pixel_graph import PixelGraph, Runs, distinct_edges
from aftermap.core.arrays import Bools, Ints, expand
from aftermap.spatial.runs import Runs as RowRuns
from aftermap.spatial.runs import linked_groups

# 3R + 4G + 5B of white, orange and red. Other colours with these sums are taken for them.
_COLOUR_CLASSES = {3060: 1, 1965: 2, 765: 3}
_LARGEST_SPECK = 32
_STEPS_BEFORE_BEND = 4
_TRIMMED_PIXELS = 3
_LONGEST_CONNECTOR = 12


def classes_of_colours(bands: Ints) -> Ints:
    red, green, blue = bands[:3].astype(np.int32)
    sums = 3 * red + 4 * green + 5 * blue
    return np.select([sums == each for each in _COLOUR_CLASSES], np.array(list(_COLOUR_CLASSES.values()), np.uint8), 0)


def traced_roads(road: Bools, damage: Bools) -> PixelGraph:
    from skimage.morphology import skeletonize

    nodes, ends, runs = _traced(skeletonize(_closed(_without_specks(road))))
    apart = np.flatnonzero(ends[:, 0] != ends[:, 1])
    kept = apart[distinct_edges(ends[apart])[0]]
    ends, runs = np.sort(ends[kept]), runs.take(kept)
    lengths = runs.lengths()
    at_junction = np.bincount(ends.ravel())[ends] >= 3
    damaged = _mostly_damaged(runs, damage, at_junction)
    connectors = at_junction.all(axis=1) & (lengths <= _LONGEST_CONNECTOR)
    return PixelGraph(nodes, ends, runs, lengths, damaged & ~_cleared(ends, connectors, damaged, len(nodes)), {})


def _without_specks(road: Bools) -> Bools:
    spans = RowRuns.of(road)
    spans = spans.where(spans.value)
    regions = linked_groups(len(spans), *spans.contacts())
    specks = spans.where(np.bincount(regions, spans.length)[regions] <= _LARGEST_SPECK)
    span, position = expand(specks.length)
    kept = road.copy()
    kept[specks.row[span], specks.start[span] + position] = False
    return kept


def _closed(road: Bools) -> Bools:
    """By a 3 by 3 square. The outside counts as road in the erosion."""
    return ~_grown(~_grown(road))


def _grown(cells: Bools) -> Bools:
    padded = np.pad(cells, 1)
    rows = padded[:-2] | padded[1:-1] | padded[2:]
    return rows[:, :-2] | rows[:, 1:-1] | rows[:, 2:]


def _traced(skeleton: Bools) -> tuple[Ints, Ints, Runs]:
    """The nodes' pixels, and each edge's ends and pixels in the order of tracing."""
    stride = skeleton.shape[1] + 2
    cells = np.pad(skeleton, 1).ravel()
    places = np.flatnonzero(cells)
    around = places[:, None] + [down * stride + right for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
    linked = cells[around]
    is_node = linked.sum(axis=1) != 2
    beside = {int(places[at]): around[at, linked[at]].tolist() for at in np.flatnonzero(is_node).tolist()}
    sums = dict(zip(places[~is_node].tolist(), (around * linked).sum(axis=1)[~is_node].tolist(), strict=True))
    numbers = {place: number for number, place in enumerate(beside)}
    chains = list(_chains(beside, sums, numbers))

    def pixels(flat: list[int]) -> Ints:
        return np.column_stack(np.divmod(np.array(flat, dtype=np.int64), stride)) - 1

    ends = np.array([(numbers[chain[0]], numbers[chain[-1]]) for chain in chains], dtype=np.int64).reshape(-1, 2)
    runs = Runs.of(pixels([place for chain in chains for place in chain]), [len(chain) for chain in chains])
    return pixels(list(numbers)), ends, runs


def _chains(beside: dict[int, list[int]], sums: dict[int, int], numbers: dict[int, int]) -> Iterator[list[int]]:
    """`beside` holds the nodes' neighbours, `sums` the sum of each other pixel's two. Bends are added to `numbers`."""
    # Only a step out of a node can be come upon twice.
    walked: set[tuple[int, int]] = set()
    for start, here in [(node, neighbour) for node in beside for neighbour in beside[node]]:
        if (start, here) in walked:
            continue
        walked.add((start, here))
        behind, chain = start, [start, here]
        while True:
            if here in beside:
                walked.add((here, behind))
                if here != chain[0] or (here, ahead := beside[here][beside[here][0] == behind]) in walked:
                    break
                walked.add((here, ahead))
            else:
                ahead = sums[here] - behind
                if len(chain) > _STEPS_BEFORE_BEND and ahead - here != here - behind:
                    numbers[here] = len(numbers)
                    yield chain
                    chain = [here]
            chain.append(ahead)
            behind, here = here, ahead
        yield chain


def _mostly_damaged(runs: Runs, damage: Bools, at_junction: Bools) -> Bools:
    """The smaller node trims the list's head and the larger its tail, whichever way the list runs."""
    so_far = np.r_[0, np.cumsum(damage[tuple(runs.pixels.T)])]
    bounds = np.column_stack([runs.starts[:-1], runs.starts[1:]])
    trimmed = bounds + at_junction * [_TRIMMED_PIXELS, -_TRIMMED_PIXELS]
    first, last = np.where((trimmed[:, 0] < trimmed[:, 1])[:, None], trimmed, bounds).T
    return 2 * (so_far[last] - so_far[first]) >= last - first


def _cleared(ends: Ints, connectors: Bools, damaged: Bools, node_count: int) -> Bools:
    """The short edges inside a crossing that two intact edges leave, damaged or not."""
    if not connectors.any():
        return connectors
    groups = linked_groups(node_count, *ends[connectors].T)[ends]
    leaving = ~damaged & (groups[:, 0] != groups[:, 1])
    return connectors & (np.bincount(groups[leaving].ravel(), minlength=node_count)[groups[:, 0]] >= 2)
