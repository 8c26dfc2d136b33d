"""Python's cycle collector walks every geometry each time it runs, though none can be part of a cycle."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# New objects between collections. Python's own figure is 700 or 2,000.
_ALLOCATIONS = 300_000


@contextmanager
def rarely_collected() -> Iterator[None]:
    """Only the block that raised the threshold restores it, so blocks may nest or overlap."""
    before = gc.get_threshold()
    raised = 0 < before[0] < _ALLOCATIONS
    if raised:
        gc.set_threshold(_ALLOCATIONS, *before[1:])
    try:
        yield
    finally:
        if raised:
            gc.set_threshold(*before)
