"""Large features wait in the cache between the steps that use them: a million buildings take 600 MB as geometry."""

import ctypes
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from aftermap.layers.table import Features
from aftermap.layers.values import Record

_HEAVY_FEATURES = 200_000


def is_heavy(value: Any) -> bool:
    if isinstance(value, Record):
        return any(map(is_heavy, value.fields.values()))
    return isinstance(value, Features) and len(value) >= _HEAVY_FEATURES


def shed(values: Iterable[Any]) -> None:
    """Free the columns of those that can decode them again."""
    heavy = [value for value in values if isinstance(value, Features) and is_heavy(value)]
    for features in heavy:
        features.forget_columns()
    if heavy:
        return_freed_memory()


def return_freed_memory() -> None:
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if sys.platform == "linux":
        # glibc keeps small blocks that were freed, and would not use them for large arrays or for another thread.
        with suppress(OSError, AttributeError):
            ctypes.CDLL(None).malloc_trim(0)
