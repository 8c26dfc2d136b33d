"""What rasters, features and tables have in common."""

from dataclasses import dataclass

from aftermap.layers.source import Source
from aftermap.layers.values import Value


@dataclass(frozen=True, kw_only=True, eq=False)
class Layer(Value):
    name: str = ""
    role: str | None = None
    # An ISO date, "before" or "after".
    date: str | None = None
    credit: str | None = None
    # Empty for a computed layer; several where layers were merged.
    sources: tuple[Source, ...] = ()

    @property
    def title(self) -> str:
        """How messages name the layer: by its file, if it has one."""
        files = dict.fromkeys(source.path.replace("\\", "/").rsplit("/", 1)[-1] for source in self.sources)
        return " + ".join(files) or self.name or self.role or self.kind
