"""An event: the layers of one disaster, found by role or name."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, field

from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.layers.copies import are_one_theme
from aftermap.layers.layer import Layer
from aftermap.layers.merging import merge
from aftermap.layers.mosaicking import mosaic_of
from aftermap.layers.table import Features
from aftermap.layers.timing import at_date, latest
from aftermap.layers.vocabulary import MAP_ROLES, MERGED_ROLES, MOMENT_ROLES, NORMAL_ROLES, ROLES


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
        if layers and key == "not_observed":
            return self._unseen(layers, date)
        if layers and key in NORMAL_ROLES and date in (None, "after"):
            date = next(reversed(self.dates(key.removesuffix("_normal"))), None)
        if layers:
            return at_date(layers, key, date)
        # A file that merely bears a role's name, such as a shelters.csv without coordinates, does not play that role.
        named = [layer for layer in self.layers if layer.name == key and key not in ROLES]
        return [layer for layer in named if date is None or layer.date in (date, None)]

    def _unseen(self, layers: list[Layer], date: str | None) -> list[Layer]:
        """Unobserved ground belongs to the map of its date, and never to a later one."""
        maps = [layer for layer in self.layers if layer.role in MAP_ROLES]
        dates = {layer.date for layer in maps}
        if date in (None, "after", "before") and (meant := at_date(maps, "flood", date)):
            meant_dates = {
                layer.date
                for role in {layer.role for layer in meant}
                for layer in latest([x for x in meant if x.role == role], keep_undated=False)
            }
            layers = [x for x in layers if x.date is None or x.date in meant_dates or x.date not in dates]
            if date == "before" and (own := [x for x in layers if x.date and x.date in meant_dates]):
                return own
        found = at_date(layers, "not_observed", date)
        # Where every map is dated, undated gaps could be those of any.
        if date not in (None, "after") and dates and None not in dates:
            found = [*found, *(layer for layer in layers if layer.date is None)]
        return found

    def _counted_features(self) -> list[Layer]:
        """Without a population layer, the finest features that all have a count of people stand in for one."""
        for role in ("buildings", "places", "zones"):
            counted = [
                layer
                for layer in self.layers
                if layer.role == role and isinstance(layer, Features) and "people" in layer.header
                if layer.column("people").notna().all()
            ]
            if counted:
                note = "There is no population layer, so people are counted from the {} in {}."
                return [x.changed(role="population").noting(warnings=[note.format(role, x.title)]) for x in counted]
        return []

    def _choose(self, role: str, date: str | None) -> Layer | None:
        candidates = self._candidates(role, date)
        if not candidates:
            return None
        assumptions: list[str] = []
        best = max(map(_standing, candidates))
        layers = [layer for layer in candidates if _standing(layer) == best]
        if others := [layer.title for layer in candidates if _standing(layer) < best]:
            stated = listing(layer.title for layer in layers)
            assumptions.append(f"For {role}, {stated} is used as stated, and not {listing(others)}.")
        if role not in MOMENT_ROLES:
            layers = _preferred(layers, role, assumptions)
        within = sorted({x.date for x in layers if date and x.date and x.date != date and x.date.startswith(date)})
        if len(within) > 1:
            raise InputError(f"Several {role} layers lie within {date}: {listing(within, limit=12)}. Name one date.")
        if role in MOMENT_ROLES or role not in MERGED_ROLES:
            last = latest(layers, keep_undated=role in MERGED_ROLES)
            if others := [_dated_title(layer, layers) for layer in layers if layer not in last]:
                used = listing(_dated_title(layer, layers) for layer in last)
                assumptions.append(f"For {role}, the latest layer is used: {used}, and not {listing(others, limit=4)}.")
            layers = _preferred(last, role, assumptions)
        if role in NORMAL_ROLES and len({layer.date for layer in layers}) > 1:
            raise InputError(f"{layers[0].title} has a {role} layer for each month, and no dated layer to pick one by.")
        if role in ROLES and (mosaic := mosaic_of(layers, role)):
            layers = [mosaic]
        if len(layers) > 1 and role not in MERGED_ROLES and not are_one_theme(layers):
            example = f"--layer {role}={_address(layers[0])}"
            remedy = "State only one" if best else f"Choose one, as in {example}"
            raise InputError(
                f"{listing(map(_address, layers), limit=6)} could each be the {role} layer. "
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


def _preferred(layers: list[Layer], role: str, assumptions: list[str]) -> list[Layer]:
    """Without copies of the same data, and without those that give way to the others."""
    kept: list[Layer] = []
    for layer in sorted(layers, key=lambda layer: bool(layer.digest) and layer.date is None):
        same = [x for x in kept if x.digest and x.digest == layer.digest and layer.date in (None, x.date)]
        if same:
            assumptions.append(f"For {role}, {_part_title(same[0])} is used; {_part_title(layer)} holds the same data.")
        else:
            kept.append(layer)
    best = [layer for layer in kept if not layer.gives_way] or kept
    used = listing(layer.title for layer in best)
    assumptions += [
        f"For {role}, {used} is used, and not {x.title}, which {x.gives_way}." for x in kept if x not in best
    ]
    return best


def _part_title(layer: Layer) -> str:
    return f"{layer.title}#{layer.part}" if layer.part else layer.title


def _dated_title(layer: Layer, layers: list[Layer]) -> str:
    return f"{layer.title} ({layer.date})" if sum(x.title == layer.title for x in layers) > 1 else layer.title


def _address(layer: Layer) -> str:
    return layer.sources[0].path if layer.sources else layer.title
