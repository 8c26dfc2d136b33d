"""Integer programs, and what can be said of a solver's result."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from aftermap.core.arrays import Floats
from aftermap.core.errors import AftermapError

# A count of search nodes, not of seconds, so that a result is the same on every machine.
NODE_LIMIT = 500


@dataclass(frozen=True)
class Proof:
    optimal: bool = True
    # How much better the best could be, as a share of the bound, where a search was stopped. None for a heuristic.
    gap: float | None = None

    def words(self, subject: str, heuristic: str) -> str:
        if self.optimal:
            return f"{subject} is proven optimal."
        if self.gap is None:
            return f"{subject} is a heuristic, not proven optimal: {heuristic}."
        return f"{subject} is the best found before the search reached its limit; the gap is at most {self.gap:.1%}."


PROVEN, HEURISTIC = Proof(), Proof(optimal=False)


def sparse(shape: tuple[int, int], *entries: tuple[Any, Any, Any]) -> Any:
    """A matrix from blocks of (rows, columns, values), each an array or one number for all."""
    from scipy.sparse import csr_array

    rows, columns, values = map(np.concatenate, zip(*(np.broadcast_arrays(*block) for block in entries), strict=True))
    return csr_array((values.astype(float), (rows.astype(int), columns.astype(int))), shape=shape)


def minimise(cost: Floats, matrix: Any, low: Any, high: Any, *, binary: int) -> tuple[Floats | None, Proof]:
    """Variables lie between 0 and 1, and the first `binary` are one or the other. None if the search found nothing."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    result = milp(
        cost,
        constraints=LinearConstraint(matrix, low, high),
        integrality=np.arange(len(cost)) < binary,
        bounds=Bounds(0, 1),
        options={"node_limit": NODE_LIMIT, "mip_rel_gap": 0},
    )
    if result.status in (2, 3):
        raise AftermapError(f"The solver failed: {result.message}")
    if result.x is None:
        return None, HEURISTIC
    if result.status == 0:
        return result.x, PROVEN
    return result.x, Proof(False, abs(result.fun - result.mip_dual_bound) / max(abs(result.mip_dual_bound), 1e-12))
