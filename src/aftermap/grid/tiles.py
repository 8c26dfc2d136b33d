"""Tiles, and the runner that maps a function over them."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from aftermap.grid.threads import is_nested, on_threads, worker_count

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
# Gives a function's outcomes, in the order of the items.
Mapper: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], Generator[Any, None, None]]
# The same, but it leaves to the given mapper only the items that no earlier run finished.
Resumer: TypeAlias = Callable[[Mapper, Callable[[Any], Any], Sequence[Any]], Generator[Any, None, None]]
# Called with what is being done, how many parts are finished, and how many there are.
Progress: TypeAlias = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Tile:
    """A window of a grid, in cells. It may reach past the grid's edge."""

    row: int
    col: int
    height: int
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def padded(self, margin: int) -> "Tile":
        return Tile(self.row - margin, self.col - margin, self.height + 2 * margin, self.width + 2 * margin)


@dataclass(frozen=True)
class Runner:
    """How tiled work is done: on this machine's cores, on a cluster, or on any `concurrent.futures` executor.

    Mapped functions are module-level (bound with `functools.partial`), take and return picklable values, and share
    no state, so the same code runs on threads, in a process pool or on a cluster.
    """

    tile_size: int = 1024
    executor: Executor | None = None
    progress: Progress | None = None
    # Threads on this machine; None for `worker_count()`.
    workers: int | None = None
    cluster: Mapper | None = None
    resumer: Resumer | None = None

    def tiles(self, shape: tuple[int, int]) -> list[Tile]:
        size, (height, width) = self.tile_size, shape
        return [
            Tile(row, col, min(size, height - row), min(size, width - col))
            for row in range(0, height, size)
            for col in range(0, width, size)
        ]

    def map(self, function: Callable[[Item], Outcome], items: Sequence[Item], label: str) -> Iterator[Outcome]:
        """Outcomes in the order of `items`. Only a few are computed ahead of the one that is taken."""
        if is_nested():
            yield from map(function, items)
            return
        outcomes = self.resumer(self._computed, function, items) if self.resumer else self._computed(function, items)
        with closing(outcomes):
            for done, outcome in enumerate(outcomes, start=1):
                if self.progress:
                    self.progress(label, done, len(items))
                yield outcome

    def _computed(self, function: Callable[[Item], Outcome], items: Sequence[Item]) -> Generator[Outcome, None, None]:
        if self.executor:
            yield from self.executor.map(function, items)
        elif len(items) <= 1:
            yield from map(function, items)
        elif self.cluster:
            yield from self.cluster(function, items)
        elif (workers := self.workers or worker_count()) > 1:
            yield from on_threads(function, items, workers)
        else:
            yield from map(function, items)


IN_PROCESS = Runner()
