"""What one step may use besides its arguments."""

from dataclasses import dataclass
from pathlib import Path

from aftermap.grid.tiles import IN_PROCESS, Runner


@dataclass(frozen=True)
class Workspace:
    # Where the step's files go. They live as long as its entry in the cache.
    folder: Path
    runner: Runner = IN_PROCESS

    def file(self, name: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / name
