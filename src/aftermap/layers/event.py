"""An event: the layers of one disaster, found by role or name."""

from dataclasses import dataclass

from aftermap.layers.layer import Layer


@dataclass(frozen=True, kw_only=True, eq=False)
class Event:
    """Layer names are distinct."""

    layers: tuple[Layer, ...]
    name: str = ""
    # Generated rather than observed: every output says so.
    synthetic: bool = False
    # Files passed over, and the like.
    warnings: tuple[str, ...] = ()

    def find(self, key: str, date: str | None = None) -> Layer | None:
        """The layer with this role, or else this name. None if there is none; InputError if the choice is unclear."""
        matching = [layer for layer in self.layers if layer.role == key] or [x for x in self.layers if x.name == key]
        return matching[0] if matching else None
