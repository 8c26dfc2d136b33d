"""What rasters, features and tables have in common."""

from dataclasses import dataclass

from aftermap.layers.source import Source
from aftermap.layers.values import Value


@dataclass(frozen=True, kw_only=True, eq=False)
class Layer(Value):
    name: str = ""
    role: str | None = None
    # An ISO year, month or day; "before" or "after"; or the month of a climatology, as "--03".
    date: str | None = None
    credit: str | None = None
    # Empty for a computed layer; several where layers were merged.
    sources: tuple[Source, ...] = ()
    # Which layer of its file it is, where the file holds several.
    part: str | None = None
    # Why any other layer of its role is to be preferred, as in "holds only the affected roads".
    gives_way: str = ""
    # Equal for the same data in two formats; empty where it is not worked out.
    digest: str = ""
    # Of a Copernicus EMS product: its activation and area, and 0 for the first issue or n for monitoring n.
    issue: tuple[str, int] | None = None

    @property
    def title(self) -> str:
        """How messages name the layer: by its file, if it has one."""
        files = dict.fromkeys(source.path.replace("\\", "/").rsplit("/", 1)[-1] for source in self.sources)
        return " + ".join(files) or self.name or self.role or self.kind
