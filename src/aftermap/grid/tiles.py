"""Tiles, and the runner that maps a function over them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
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
    """How tiled work is done: in this process, or on any `concurrent.futures` executor.

    Mapped functions are module-level (bound with `functools.partial`), take and return picklable values, and share
    no state, so the same code runs in a process pool or on a cluster.
    """

    tile_size: int = 1024
    executor: Executor | None = None
    progress: Progress | None = None

    def tiles(self, shape: tuple[int, int]) -> list[Tile]:
        size, (height, width) = self.tile_size, shape
        return [
            Tile(row, col, min(size, height - row), min(size, width - col))
            for row in range(0, height, size)
            for col in range(0, width, size)
        ]

    def map(self, function: Callable[[Item], Outcome], items: Sequence[Item], label: str) -> Iterator[Outcome]:
        """Outcomes in the order of `items`."""
        outcomes = self.executor.map(function, items) if self.executor else map(function, items)
        for done, outcome in enumerate(outcomes, start=1):
            if self.progress:
                self.progress(label, done, len(items))
            yield outcome


IN_PROCESS = Runner()
