"""The transport problem: the most people placed under capacity, and then the least travel."""

import numpy as np

from aftermap.core.arrays import Floats, Ints, sum_by
from aftermap.core.errors import AftermapError
from aftermap.impact.response.solving import HEURISTIC, PROVEN, Proof, sparse

_MOST_PAIRS = 150_000


def assign(
    people: Floats, capacity: Floats, cost: Floats, *, most_pairs: int = _MOST_PAIRS
) -> tuple[Ints, Ints, Floats, Proof]:
    """Origins, shelters and the people sent between them. `cost[origin, shelter]` is infinite where there is no way.

    Beyond `most_pairs`, origins with like costs go together. The number placed is still the greatest possible.
    """
    from scipy.sparse import csr_array

    able = np.flatnonzero((np.isfinite(cost) & (capacity > 0)).any(axis=1) & (people > 0))
    if not len(able):
        return able, able, np.empty(0), PROVEN
    people, cost = people[able], np.where(capacity > 0, cost[able], np.inf)
    nearest = cost.argmin(axis=1)
    if (sum_by(nearest, people, len(capacity)) <= capacity).all():
        return able, nearest, people, PROVEN
    group, proof = _groups(cost, most_pairs)
    totals = sum_by(group, people, int(group.max()) + 1)
    shares = sparse((len(totals), len(people)), (group, np.arange(len(people)), people / totals[group]))
    flows = (shares.T @ csr_array(_solve(totals, capacity, shares @ cost))).tocoo()
    order = np.lexsort((flows.col, flows.row))
    return able[flows.row[order]], flows.col[order], flows.data[order], proof


def _groups(cost: Floats, most_pairs: int) -> tuple[Ints, Proof]:
    reachable = np.isfinite(cost)
    if reachable.sum() <= most_pairs:
        return np.arange(len(cost)), PROVEN
    longest = max(float(cost[reachable].max()), 1e-9)
    for steps in (250, 180, 128, 90, 64, 45, 32, 22, 16, 11, 8, 4, 2, 0):
        rounded = np.where(reachable, np.minimum(cost, longest) * (steps / longest), 255).astype(np.uint8)
        rows = np.ascontiguousarray(rounded).view(f"V{cost.shape[1]}").ravel()
        _, first, group = np.unique(rows, return_index=True, return_inverse=True)
        if reachable[first].sum() <= most_pairs:
            break
    return group, HEURISTIC


def _solve(people: Floats, capacity: Floats, cost: Floats) -> Floats:
    from scipy.optimize import linprog

    origin, shelter = np.nonzero(np.isfinite(cost))
    pair, travel = np.arange(len(origin)), cost[origin, shelter].astype(float)
    # Placing one more person moves at most one other into each shelter, so this outweighs any travel it causes.
    reward = (len(capacity) + 1) * travel.max() + 1
    limits = sparse((len(people) + len(capacity), len(pair)), (origin, pair, 1), (len(people) + shelter, pair, 1))
    result = linprog(travel - reward, A_ub=limits, b_ub=np.r_[people, capacity], method="highs-ds")
    if result.status != 0:
        raise AftermapError(f"The solver failed: {result.message}")
    flows = np.zeros(cost.shape)
    flows[origin, shelter] = np.where(result.x > 1e-9, result.x, 0)
    return flows
