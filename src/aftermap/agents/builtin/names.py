"""The names that an event's layers add to the vocabulary: zones, places, facilities, roads, kinds and classes."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from aftermap.agents.builtin.query import Spot
from aftermap.agents.builtin.tokens import words_of
from aftermap.core.errors import InputError
from aftermap.impact.flood import flood_legend
from aftermap.layers.event import Event
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features

_SPOT_ROLES = ("places", "shelters", "facilities", "buildings")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "o", "ł": "l", "đ": "d", "ı": "i"})
# A layer with more distinct names than this is not searched.
_MOST_NAMES = 20_000


@dataclass
class Name:
    """All that one spelling can stand for."""

    label: str
    zones: list[str] = field(default_factory=list)
    spots: list[Spot] = field(default_factory=list)
    road: str | None = None
    facility_kind: str | None = None
    place_kind: str | None = None
    flood_class: str | None = None
    # A layer of polygons, such as a park.
    layer: str | None = None
    # The event itself, or its assessed area.
    whole: bool = False


class Names(dict[tuple[str, ...], Name]):
    def entries(self, text: str, *, plural: bool = False) -> Iterator[Name]:
        forms = [text, text.lower().translate(_UMLAUTS)] if not text.isascii() else [text]
        forms += [f"{text}s", f"{text}es", re.sub(r"y$", "ies", text)] if plural else []
        for words in dict.fromkeys(map(words_of, forms)):
            if words:
                yield self.setdefault(words, Name(text))


def features_of(event: Event, role: str) -> Features | None:
    """An unclear choice of layer is left for the step that needs it to report."""
    try:
        layer = event.find(role)
    except InputError:
        return None
    return layer if isinstance(layer, Features) else None


def levels_of(event: Event, role: str, column: str) -> list[str]:
    layer = features_of(event, role)
    if layer is None or column not in layer.header:
        return []
    return [str(level) for level in layer.column(column).dropna().unique()]


def flood_classes(event: Event) -> tuple[str, ...]:
    """The classes of the flood's own legend, if it has several. Depth bands take their place."""
    try:
        layer = event.find("flood")
    except InputError:
        return ()
    if layer is None or event.has("flood_depth"):
        return ()
    classes = list(layer.legend.values()) if isinstance(layer, Raster) else levels_of(event, "flood", "class")
    legend = flood_legend(tuple(dict.fromkeys(classes)), None)
    return legend if len(legend) > 1 else ()


def names_of(event: Event) -> Names:
    names = Names()
    if isinstance(zones := event.find("zones"), Features):
        for label, *texts in zip(zones.labels(), zones.texts("name"), zones.texts("code"), strict=True):
            for text in dict.fromkeys(filter(None, (label, *texts))):
                for name in names.entries(text):
                    name.zones += [] if label in name.zones else [label]
    for role in _SPOT_ROLES:
        for text, spot in _spots(event, role):
            for name in names.entries(text):
                # The same thing often stands in two layers: the first is taken.
                name.spots += [spot] if all(other.role == role for other in name.spots) else []
    for text in levels_of(event, "roads", "name")[:_MOST_NAMES]:
        for name in names.entries(text):
            name.road = text
    for role in ("facilities", "buildings"):
        for kind in levels_of(event, role, "kind"):
            for name in names.entries(kind, plural=True):
                name.facility_kind = kind
    for kind in levels_of(event, "places", "kind"):
        for name in names.entries(kind, plural=True):
            name.place_kind = kind
    for label in flood_classes(event):
        for name in names.entries(label, plural=True):
            name.flood_class = label
    for text, layer in _outlines(event):
        for name in names.entries(text):
            name.layer = layer
    areas = levels_of(event, "area", "name")
    for text in (event.name, *re.findall(r"[^\W\d_]{3,}|\d{4}", event.name), *(areas if len(areas) == 1 else ())):
        for form in (text, f"{text} river", f"river {text}"):
            for name in names.entries(form):
                name.whole = True
    return names


def _outlines(event: Event) -> Iterator[tuple[str, str]]:
    """Polygon layers go by the name of their file, and by that of their only feature."""
    for layer in event.layers:
        if isinstance(layer, Features) and layer.role in (None, "zones", "area") and layer.card().geometry == "polygon":
            if layer.role is None or (len(layer) == 1 and layer.role == "zones") or " " in layer.name.replace("_", " "):
                yield layer.name, layer.name
                yield f"national {layer.name}", layer.name
            if layer.role is None and len(layer) == 1:
                yield from ((text, layer.name) for text in layer.texts("name") if text)


def _spots(event: Event, role: str) -> Iterator[tuple[str, Spot]]:
    layer = features_of(event, role)
    if layer is None:
        return
    columns = [column for column in ("name", "code") if column in layer.header]
    for column in columns if role != "buildings" else columns[:1]:
        uses = Counter(str(text) for text in layer.column(column).dropna().tolist())
        for text, count in uses.items() if len(uses) <= _MOST_NAMES else ():
            if any(letter.isalpha() for letter in text):
                yield from [(text, Spot(text, role, column, text))] * min(count, 2)
