"""Mapping a function on this machine's cores, in order and in flat memory."""

import contextvars
import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from aftermap.core.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Items under way or waiting to be taken, for each thread: a slow one then seldom holds the others up.
AHEAD = 3
_MOST_WORKERS = 1024
_inside = contextvars.ContextVar("inside", default=False)


def worker_count() -> int:
    """`AFTERMAP_WORKERS`, or else the cores that this process may use."""
    if not (stated := os.environ.get("AFTERMAP_WORKERS", "").strip()):
        return _cores()
    if not stated.isdecimal() or not 1 <= int(stated) <= _MOST_WORKERS:
        raise InputError(f"AFTERMAP_WORKERS={stated}: must be a whole number from 1 to {_MOST_WORKERS}.")
    return int(stated)


def is_nested() -> bool:
    """Whether the caller is itself a mapped function. It must not wait for threads that may all be waiting too."""
    return _inside.get()


def as_mapped(function: Callable[[Item], Outcome], item: Item) -> Outcome:
    token = _inside.set(True)
    try:
        return function(item)
    finally:
        _inside.reset(token)


def on_threads(
    function: Callable[[Item], Outcome], items: Iterable[Item], workers: int
) -> Generator[Outcome, None, None]:
    """Each call sees the caller's context variables. None is still running once this has ended or been closed."""
    pool, pending = _pool(workers), deque[Future[Outcome]]()
    try:
        for item in items:
            pending.append(pool.submit(contextvars.copy_context().run, partial(as_mapped, function, item)))
            if len(pending) >= AHEAD * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        running = [future for future in pending if not future.cancel()]
        # The collector may close this on one of the pool's own threads.
        if not is_nested():
            wait(running)


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    """Kept, because PROJ and GDAL set themselves up again in every new thread."""
    return ThreadPoolExecutor(workers, thread_name_prefix="aftermap")


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _container_cores() or cores)


@cache
def _container_cores() -> int | None:
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text(encoding="ascii").split()
        return math.ceil(int(quota) / int(period))
    return None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
