"""Shortest paths by settling a whole band of nodes at a time (delta-stepping), where the front is wide enough."""

import numpy as np

from aftermap.core.arrays import Floats, Ints

# A wave has the fixed cost of settling about this many nodes one by one.
_NODES_PER_WAVE = 150
# The width of a band, in typical arcs: a wider one takes fewer waves, and settles more nodes twice.
_BAND = 3.0


def spread(starts: Ints, onward: Ints, cost: Floats, sources: Ints) -> tuple[Floats, Ints] | None:
    """The arcs of node `i` are `starts[i]:starts[i + 1]`, each with the node it leads `onward` to and its `cost`.

    Gives each node's least cost from any of the distinct `sources`, and the node before it (-1 for none). None
    as soon as the front proves too narrow, or the costs too uneven, for this to beat a search with a heap.
    """
    count = len(starts) - 1
    sample = cost[:: len(cost) // 4096 + 1]
    sample = sample[np.isfinite(sample) & (sample > 0)]
    band = _BAND * max(float(np.median(sample)), float(np.quantile(sample, 0.9)) / 2) if len(sample) else np.inf
    least, via, waiting = np.full(count, np.inf), np.full(count, -1, dtype=np.int32), np.zeros(count, dtype=bool)
    least[sources], waiting[sources] = 0, True
    front, limit, waves, settled = np.asarray(sources, dtype=np.intp), 0.0, 0, 0
    while len(front):
        known = least.take(front)
        # Each wave takes a step's worth of new ground along with what the last one left to correct.
        limit = max(limit, known.min() + band)
        due = known <= limit
        nodes, front = front.compress(due), front.compress(~due)
        waves, settled = waves + 1, settled + len(nodes)
        if (waves - count // 2000) * _NODES_PER_WAVE > 2 * settled or settled > 5 * count:
            return None
        waiting[nodes] = False
        first = starts.take(nodes)
        sizes = starts.take(nodes + 1) - first
        owner = np.repeat(np.arange(len(nodes)), sizes)
        arcs = np.arange(len(owner)) + (first - sizes.cumsum() + sizes).take(owner)
        reached, offer = onward.take(arcs).astype(np.intp), known.compress(due).take(owner) + cost.take(arcs)
        better = np.flatnonzero(offer < least.take(reached))
        reached, offer = reached.take(better), offer.take(better)
        np.minimum.at(least, reached, offer)
        best = np.flatnonzero(offer == least.take(reached))
        reached = reached.take(best)
        # Of equal offers to one node, the one that is written last is the one that is kept.
        via[reached] = best
        kept = np.flatnonzero(via.take(reached) == best)
        reached = reached.take(kept)
        via[reached] = nodes.take(owner.take(better.take(best.take(kept))))
        fresh = reached.compress(~waiting.take(reached))
        waiting[fresh] = True
        front = np.concatenate([front, fresh])
    return least, via
