"""The standard columns of roads, from OpenStreetMap tags, Copernicus EMS fields or plain words."""

import re
from typing import Any

import numpy as np
import pandas as pd

from aftermap.core.text import counted, listing
from aftermap.layers.reading.draft import Draft, each
from aftermap.layers.reading.names import key, words
from aftermap.layers.vocabulary import OTHER_WAY_CLASSES, VEHICLE_ROAD_CLASSES

_KMH_PER = {"mph": 1.609344, "knots": 1.852}
_CLASSES = (*VEHICLE_ROAD_CLASSES, *OTHER_WAY_CLASSES)
_CLASS_COLUMNS = ("roadclass", "fclass", "osmtype", "class", "roadtype", "type", "info", "category", "kind", "objtype")
# Tried in order.
_CLASS_WORDS = {
    "not_a_road": r"proposed|planned|construction|abandoned|disused|razed|platform|raceway|elevator|bus stop|rest area"
    r"|services|river|stream|canal|ditch|drain|runways?|pipelines?",
    "railway": r"rail(way|road)?s?|tram(way)?|subway|narrow gauge",
    "ferry": r"ferry",
    "footway": r"foot(way|path)|sidewalk|corridor",
    "cycleway": r"cycle ?(way|path)",
    "path": r"path|trail|via ferrata",
    "unclassed": r"bridges?|tunnels?|^road$|^yes$|unknown",
    **{name: name.replace("_", " ") for name in ("trunk", "primary", "secondary", "tertiary", "residential")},
    **{name: name.replace("_", " ") for name in ("living_street", "pedestrian", "steps", "bridleway")},
    "motorway": r"motorways?|freeway|expressway|autobahn|^2111 highways",
    "track": r"tracks?",
    "service": r"service|busway|bus guideway|escape",
    "unclassified": r"unclassified|local",
}
_PATTERNS = {name: re.compile(rf"\b(?:{pattern})\b") for name, pattern in _CLASS_WORDS.items()}
_OTHER_LINES = ("waterway", "barrier", "power", "aerialway", "aeroway", "boundary", "natural", "man_made")
_NO = ("", "no", "false", "f", "n", "0", "0.0", "none", "nan", "null", "nein", "non", "nao")
_ALONG = ("yes", "true", "y", "1", "1.0", "f", "ft", "forward", "ja", "oui", "si", "sim")
_AGAINST = ("-1", "-1.0", "reverse", "backward", "tf")


def _items(text: str) -> list[str]:
    """The values of a merged way: "['primary', 'unclassified']", or "50;30"."""
    return [item.strip(" '\"") for item in re.split(r"[;,|]", text.strip("[]").lower())]


def class_of_road(text: str) -> str:
    """'' if the words are not known. Of a list, the highest class."""
    found = []
    for item in _items(text) if re.search(r"^\[|;", text) else [text]:
        exact = item.lower() if item.lower() in _CLASSES else None
        found.append(exact or next((name for name, known in _PATTERNS.items() if known.search(words(item))), ""))
    return min(filter(None, found), key=_CLASSES.index, default="")


def road_columns(draft: Draft) -> dict[str, Any]:
    classes = _road_classes(draft)
    # Copernicus EMS draws each bridge as a line of its own, in a group named after bridges and tunnels alike.
    info = draft.tag("info").where(draft.tag("info") != "", draft.tag("obj_type"))
    typed = info + " " + draft.tag("type")
    is_bridge = typed.str.contains(r"\bbridges?\b")
    columns = {
        "road_class": classes.astype("str").astype("category"),
        "bridge": _flag(draft, "bridge", ("isbridge",)) | is_bridge,
        "tunnel": _flag(draft, "tunnel", ("istunnel",)) | (typed.str.contains(r"\btunnels?\b") & ~is_bridge),
        "one_way": _one_way(draft),
    }
    speed = draft.column("speed_kmh", ("speedkmh", "speedkph", "maxspeed", "speedlimit", "speedmph", "speed"))
    factor = _KMH_PER["mph"] if speed and "mph" in key(speed) else 1
    speeds = each(draft.text(speed) if speed else draft.tag("maxspeed"), _speed).astype("float64") * factor
    if speeds.notna().any():
        columns["speed_kmh"] = speeds
    level = draft.column("level")
    levels = draft.text(level) if level else draft.tag("layer")
    if (numbered := levels.str.fullmatch(r"[-+]?\d")).any():
        columns["level"] = levels.where(numbered, "0").astype("int64")
    return columns


def _road_classes(draft: Draft) -> pd.Series:
    stated = draft.column("road_class")
    texts = draft.text(stated) if stated else draft.tag("highway")
    tagged = not stated and (texts != "").any()
    if not stated and not tagged:
        options = [draft.text(draft.by_key[name]) for name in _CLASS_COLUMNS if name in draft.by_key]
        texts = max(options, key=lambda option: (each(option, class_of_road) != "").sum(), default=texts)
    classes = each(texts, class_of_road)
    if len(unknown := texts[(classes == "") & (texts != "")].unique()):
        draft.notes.assume(f"the classes {listing(unknown, limit=6)} are not known, and count as roads for vehicles.")
    if not stated:
        blank = texts == ""
        other = np.any([~draft.tag(tag).isin(_NO) for tag in _OTHER_LINES], axis=0) | (
            "othertags" in draft.by_key and tagged
        )
        classes[blank & other] = "not_a_road"
        classes[blank & ~draft.tag("railway").isin(_NO)] = "railway"
        classes[blank & (draft.tag("route") == "ferry")] = "ferry"
    if (classes == "").all() and (named := class_of_road(draft.names[0])) in ("railway", "footway", "cycleway"):
        draft.notes.assume(f"every line is taken as a {named}, from the file's name.")
        classes[:] = named
    return classes.replace("", "unclassed")


def _flag(draft: Draft, name: str, keys: tuple[str, ...]) -> pd.Series:
    column = draft.column(name, keys)
    texts = draft.text(column) if column else draft.tag(name)
    return each(texts, lambda text: any(item not in _NO for item in _items(text))).astype(bool)


def _one_way(draft: Draft) -> pd.Series:
    column = draft.column("one_way")
    texts = each(draft.text(column) if column else draft.tag("oneway"), lambda text: _items(text)[0])
    # Geofabrik's shapefiles write B for both ways, F for along and T for against; elsewhere T and F are truth values.
    geofabrik = (texts == "b").any() or "fclass" in draft.by_key
    along = texts.isin(_ALONG) if geofabrik else texts.isin([*_ALONG, "t"]) & (texts != "f")
    against = texts.isin([*_AGAINST, "t"] if geofabrik else _AGAINST)
    implied = draft.tag("junction").isin(["roundabout", "circular"]) | (draft.tag("highway") == "motorway")
    implied &= texts == ""
    if implied.any():
        count = counted(int(implied.sum()), "motorway or roundabout line is", "motorway and roundabout lines are")
        draft.notes.assume(f"{count} taken as one-way, as in OpenStreetMap.")
    return (along | implied).astype("int8") - against.astype("int8")


def _speed(text: str) -> float:
    """The lowest of several. Words such as 'none' or 'DE:urban', and 0, give no speed."""
    matches = (re.fullmatch(r"(\d+(?:\.\d+)?) ?(mph|knots|km/?h|kph)?", item) for item in _items(text))
    return min((float(m[1]) * _KMH_PER.get(m[2], 1) for m in matches if m and float(m[1])), default=np.nan)
