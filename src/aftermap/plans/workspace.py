"""What one step may use besides its arguments."""

from dataclasses import dataclass, field
from pathlib import Path

from aftermap.grid.tiles import IN_PROCESS, Runner


@dataclass(frozen=True)
class Imprint:
    """What a picture says of its event."""

    event: str = ""
    synthetic: bool = False
    # The name and credit of each layer that has been used.
    credits: tuple[tuple[str, str | None], ...] = ()


@dataclass(frozen=True)
class Workspace:
    # Where the step's files go. They live as long as its entry in the cache.
    folder: Path
    runner: Runner = IN_PROCESS
    # Filled in only for a tool that is declared `imprinted`.
    imprint: Imprint = field(default_factory=Imprint)

    def file(self, name: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / name
