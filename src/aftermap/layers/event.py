"""An event: the layers of one disaster, found by role or name."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.layers.layer import Layer
from aftermap.layers.merging import merge
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import MERGED_ROLES, MOMENT_ROLES, ROLES


@dataclass(frozen=True, kw_only=True, eq=False)
class Event:
    """Layer names are distinct."""

    layers: tuple[Layer, ...]
    name: str = ""
    # Generated rather than observed: every output says so.
    synthetic: bool = False
    # Files passed over, and the like.
    warnings: tuple[str, ...] = ()
    # The SHA-256 of each file when it was read, by source path and then by file.
    hashes: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False)
    _found: dict[tuple[str, str | None], Layer | None] = field(default_factory=dict, init=False, repr=False)

    def find(self, key: str, date: str | None = None) -> Layer | None:
        """The layer with this role, or else this name. None if there is none; InputError if the choice is unclear."""
        if (key, date) not in self._found:
            self._found[key, date] = self._choose(key, date)
        return self._found[key, date]

    def has(self, key: str, date: str | None = None) -> bool:
        """Whether `find` has anything to choose from."""
        return bool(self._candidates(key, date))

    def dates(self, key: str) -> list[str]:
        """The dates of the layers with this role or name, earliest first."""
        dates = {layer.date for layer in self.layers if layer.date and key in (layer.role, layer.name)}
        return sorted(dates, key=lambda date: (date != "before", date == "after", date))

    def _candidates(self, key: str, date: str | None) -> list[Layer]:
        layers = [layer for layer in self.layers if layer.role == key]
        if key == "flood" and any(x.role == "flood_depth" and _stated_as(x, key) for x in self.layers):
            # The flood that was stated turned out to hold depths: one that was merely found must not take its place.
            layers = [layer for layer in layers if _stated_as(layer, key)]
        if not layers and key == "population":
            layers = self._counted_features()
        if layers:
            return _at_date(layers, date, moment=key in MOMENT_ROLES)
        # A file that merely bears a role's name, such as a shelters.csv without coordinates, does not play that role.
        named = [layer for layer in self.layers if layer.name == key and key not in ROLES]
        return [layer for layer in named if date is None or layer.date in (date, None)]

    def _counted_features(self) -> list[Layer]:
        """Without a population layer, the finest features that all have a count of people stand in for one."""
        for role in ("buildings", "places", "zones"):
            counted = [
                layer
                for layer in self.layers
                if layer.role == role and isinstance(layer, Features) and "people" in layer.rows
                if layer.rows["people"].notna().all()
            ]
            if counted:
                note = "There is no population layer, so people are counted from the {} in {}."
                return [replace(x, role="population").noting(warnings=[note.format(role, x.title)]) for x in counted]
        return []

    def _choose(self, role: str, date: str | None) -> Layer | None:
        candidates = self._candidates(role, date)
        if not candidates:
            return None
        assumptions = []
        best = max(map(_standing, candidates))
        layers = [layer for layer in candidates if _standing(layer) == best]
        if others := [layer.title for layer in candidates if _standing(layer) < best]:
            stated = listing(layer.title for layer in layers)
            assumptions.append(f"For {role}, {stated} is used as stated, and not {listing(others)}.")
        if role in MOMENT_ROLES or role not in MERGED_ROLES:
            latest = _latest(layers, keep_undated=role in MERGED_ROLES)
            if others := [layer.title for layer in layers if layer not in latest]:
                used = listing(layer.title for layer in latest)
                assumptions.append(f"For {role}, the latest layer is used: {used}, and not {listing(others)}.")
            layers = latest
        if len(layers) > 1 and role not in MERGED_ROLES:
            example = f"--layer {role}={_address(layers[0])}"
            remedy = "State only one" if best else f"Choose one, as in {example}"
            raise InputError(
                f"{listing(_address(layer) for layer in layers)} could each be the {role} layer. "
                f"{remedy}, or date them with --layer {role}@DATE=PATH."
            )
        layer = merge(layers, role) if len(layers) > 1 else layers[0]
        return layer.noting(assumptions=assumptions) if assumptions else layer

    def _repr_html_(self) -> str:
        def row(tag: str, *cells: str | None) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell or '')}</{tag}>" for cell in cells) + "</tr>"

        rows = [row("th", "Layer", "Role", "Kind", "Date", "File", "Notes")]
        for layer in self.layers:
            notes = " ".join((*layer.assumptions, *layer.warnings))
            rows.append(row("td", layer.name, layer.role, layer.kind, layer.date, layer.title, notes))
        caption = html.escape((self.name or "Event") + (" (synthetic)" if self.synthetic else ""))
        warnings = "".join(f"<p>{html.escape(warning)}</p>" for warning in self.warnings)
        return f"<table><caption>{caption}</caption>{''.join(rows)}</table>{warnings}"


def _stated_as(layer: Layer, role: str | None) -> bool:
    return any(source.role == role for source in layer.sources)


def _standing(layer: Layer) -> int:
    """2 for a stated role, 1 for one that a flag outranks, 0 for a recognised one."""
    if not _stated_as(layer, layer.role) and not (layer.role == "flood_depth" and _stated_as(layer, "flood")):
        return 0
    return 1 if all(source.outranked for source in layer.sources) else 2


def _at_date(layers: list[Layer], date: str | None, *, moment: bool) -> list[Layer]:
    exact = [layer for layer in layers if date and layer.date == date]
    if exact:
        return exact
    if date in (None, "after"):
        later = [layer for layer in layers if layer.date != "before"]
        return later if later or moment else layers
    days = sorted({layer.date for layer in layers if layer.date and layer.date[0].isdigit()})
    if date == "before" and len(days) > 1:
        note = "{}, of {}, is taken as the state before, being the earliest."
        return [x.noting(assumptions=[note.format(x.title, x.date)]) for x in layers if x.date == days[0]]
    return [] if moment else [layer for layer in layers if layer.date is None]


def _latest(layers: list[Layer], *, keep_undated: bool) -> list[Layer]:
    """The last of the layers, where their dates can be put in order."""
    dates = {layer.date for layer in layers if layer.date}
    unordered = ("after" in dates and len(dates) > 1) or (not keep_undated and any(not x.date for x in layers))
    return layers if unordered or not dates else [layer for layer in layers if layer.date in (max(dates), None)]


def _address(layer: Layer) -> str:
    return layer.sources[0].path if layer.sources else layer.title
