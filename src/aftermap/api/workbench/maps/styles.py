"""Which shapes of a layer or result are drawn in which colour."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from aftermap.api.workbench.maps.world import LAST_LATITUDE
from aftermap.core.arrays import Geometries, Ints
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import EMS_GRADES, MAP_ROLES, XBD_GRADES
from aftermap.reports.display import affected_word, label, sentence_case
from aftermap.spatial.footprint import Footprint

WATER = ("#bfe2f6", "#86c1ea", "#4d9bd9", "#236db8", "#0d3f7a")
HEAT = ("#fdf0b0", "#f7bd5c", "#dd7a3a", "#a8452a", "#5e1f1a")
DISTINCT = ("#d55e00", "#009e73", "#5d4b70", "#e69f00", "#cc79a7", "#b5a900", "#0b6bcb", "#56b4e9")
GREY = "#8f8d89"
GRADES = dict(zip((*EMS_GRADES, *XBD_GRADES), ("#7fae9b", "#f2c230", "#e8730c", "#9c1136") * 2, strict=True))
# By column, bottom first: what matters most lies on top.
_CLASSES = {
    "access": {
        "connected": ("Still connected", "#5fae93"),
        "never_connected": ("Never connected", "#7d68b0"),
        "cut_off": ("Cut off", "#d63f06"),
    },
    "state": {
        "unaffected": ("Not exposed", "#a3a09a"),
        "unobserved": ("Not observed", "#8d7bb8"),
        "affected": ("Exposed", "#9c1136"),
    },
    "cause": {
        "water": ("Closed by water", "#e8730c"),
        "hazard": ("Closed by the hazard", "#e8730c"),
        "damage": ("Closed by damage", "#9c1136"),
        "marked": ("Marked closed", "#1b1b1b"),
    },
    "grade": {grade: (sentence_case(grade.replace("-", " ")), colour) for grade, colour in GRADES.items()},
}
_ROLES = {"flood": WATER[2], "flood_depth": WATER[3], "permanent_water": "#1d3f57", "roads": "#686a6d"}
_ROLES |= {"buildings": "#77736c", "zones": "#6b5a7b", "area": "#26313c", "places": "#26313c"}
_ROLES |= {"facilities": "#0b6bcb", "shelters": "#009e73", "population": "#7d68b0", "not_observed": GREY}
_FAR_PX = 1e6


@dataclass(frozen=True)
class Style:
    label: str
    colour: str
    # How polygons are drawn: fill, outline or hatch.
    paint: str = "fill"
    width: float = 1.2


@dataclass(frozen=True, eq=False)
class Styled:
    shapes: Geometries
    # An index into `styles` for each shape.
    codes: Ints
    styles: list[Style]
    rows: pd.DataFrame
    # What the map is framed on.
    focus: Geometries
    is_ground: bool = False


def styled_features(layer: Features, title: str) -> Styled:
    shapes, role = layer.geometries, layer.role or ""
    colour = _ROLES.get(role, HEAT[2] if role in MAP_ROLES else "#c2188f")
    paint = "outline" if role in ("zones", "area") else "hatch" if role == "not_observed" else "fill"
    width = 1.2 if role else 4.0 if len(layer) == 1 else 2.4
    codes, styles = np.zeros(len(layer), dtype=int), [Style(title, colour, paint, width)]
    for column, classes in _CLASSES.items():
        if column in layer.rows and layer.rows[column].isin(classes).any():
            codes = pd.Index(list(classes)).get_indexer(pd.Index(layer.rows[column].astype(object))) + 1
            styles = [Style("Not graded" if column == "grade" else "Unknown", colour if role else GREY, paint)]
            styles += [Style(name, shade, paint, max(width, 1.6)) for name, shade in classes.values()]
            break
    return Styled(shapes, codes, styles, layer.attributes, shapes, role in (*MAP_ROLES, "not_observed"))


def styled_footprint(footprint: Footprint) -> Styled:
    parts = list(_ground(footprint))
    shapes = np.concatenate([shapes for shapes, _ in parts])
    codes = np.repeat(np.arange(len(parts)), [len(shapes) for shapes, _ in parts])
    styles = [style for _, style in parts]
    rows = pd.DataFrame({"ground": np.array([style.label for style in styles])[codes]})
    limit = footprint.extent if footprint.area is None else footprint.area
    return Styled(shapes, codes, styles, rows, footprint.pieces if limit is None else np.array([limit]), True)


def shades(ramp: tuple[str, ...], count: int) -> list[str]:
    channels = np.array([list(bytes.fromhex(colour[1:])) for colour in ramp]).T
    steps = np.linspace(0 if count > 2 else 0.5, 1, count) * (len(ramp) - 1)
    return ["#" + bytes(round(np.interp(at, range(len(ramp)), x)) for x in channels).hex() for at in steps]


def _ground(footprint: Footprint) -> Iterator[tuple[Geometries, Style]]:
    water, word, gaps = footprint.hazard == "flood", label(affected_word(footprint.hazard)), footprint.gaps
    if footprint.extent is not None:
        reach = (_FAR_PX, _FAR_PX) if footprint.frame.pixels else (180, LAST_LATITUDE)
        gaps = np.append(gaps, np.array([shapely.box(-reach[0], -reach[1], *reach) - footprint.extent]))
    yield gaps, Style("Not observed", GREY, "hatch")
    yield footprint.permanent, Style("Permanent water" if water else "Already so before", "#1d3f57")
    ranked = [name for name in footprint.legend if not name.endswith("unknown")]
    colours = dict(zip(ranked, shades(WATER if water else HEAT, len(ranked)), strict=True))
    for index, name in enumerate(footprint.legend):
        text = word if len(footprint.legend) == 1 else f"{word}, {name}" if footprint.unit else sentence_case(name)
        yield footprint.pieces[footprint.classes == index], Style(text, colours.get(name, "#b5b3dc"))
    if footprint.area is not None:
        yield np.array([footprint.area.boundary]), Style("Assessed area", "#26313c")
