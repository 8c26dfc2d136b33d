"""How each layer of the GeoPackage is drawn in QGIS: as on the report's maps."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from aftermap.layers.table import Features
from aftermap.reports.display import label, sentence_case, shown
from aftermap.reports.exports.qml import Rule, equals, vector_style
from aftermap.reports.exports.zone_totals import NOTHING_OBSERVED
from aftermap.reports.maps import palette, symbols
from aftermap.reports.maps.description import Fill
from aftermap.reports.maps.palette import DARK, EXPOSED, UNKNOWN
from aftermap.spatial.footprint import Footprint

ZONE_TOTALS = "zone_totals"
_BORDER = "#6b5a7b"
_AFFECTED, _UNOBSERVED = equals("state", "affected"), equals("state", "unobserved")
_TOTALS = ("people_exposed", "buildings_exposed", "buildings_destroyed", "places_exposed", "affected_area_km2")
_RULES = {
    "not_observed": [Rule("Not observed", palette.HATCH, brush="b_diagonal", edge=palette.VEIL, width=0.3)],
    "permanent": [Rule("Permanent", palette.PERMANENT_WATER)],
    "area": [Rule("Assessed area", DARK, brush="no", edge=DARK, width=0.9)],
    "patches": [Rule("Patch", DARK, brush="no", edge=palette.WATER_RAMP[-1], width=0.2)],
    ZONE_TOTALS: [Rule("Zone", _BORDER, brush="no", edge=_BORDER, width=0.7, dashed=True)],
    "roads": [
        Rule("Not exposed", "#8f8d89", width=0.45),
        Rule("Not observed", UNKNOWN, _UNOBSERVED, width=0.45),
        Rule("Exposed", palette.EXPOSED_ROAD, _AFFECTED, width=1.2),
    ],
    "closed_roads": [Rule("Closed", palette.CLOSED_ROAD, width=0.6)],
    "unverified_bridges": [Rule("Bridge taken as open, unverified", "#ffe45c", width=4.6, shape="diamond")],
    "route": [Rule("Route", palette.ROUTE, width=2)],
    "buildings": [
        Rule("Not exposed", palette.NOT_EXPOSED, size=1.6, shape="square"),
        Rule("Not observed", UNKNOWN, _UNOBSERVED, size=1.6, shape="square"),
        Rule("Exposed", EXPOSED, _AFFECTED, size=1.6, shape="square"),
    ],
    "facilities": [
        Rule("Not exposed", "#ffffff", size=7, edge=DARK),
        Rule("Not observed", UNKNOWN, _UNOBSERVED, size=8, edge=DARK),
        Rule("Exposed", EXPOSED, _AFFECTED, size=8, edge=DARK),
    ],
    "access": [
        Rule("Still connected", palette.ACCESS["connected"], equals("access", "connected")),
        Rule(
            "Never connected",
            palette.ACCESS["never_connected"],
            equals("access", "never_connected"),
            shape="cross_fill",
        ),
        Rule("Cut off", palette.ACCESS["cut_off"], equals("access", "cut_off")),
    ],
} | {name: [Rule(sentence_case(name), colour)] for name, colour in palette.CHANGE.items()}
_LABELLED = {ZONE_TOTALS: "#5d4b70", "facilities": DARK}


def hazard_colours(footprint: Footprint) -> dict[str, str]:
    """Each class of the legend, with the colour that the extent map gives it."""
    fills = (layer.colour or DARK for layer in symbols.ground(footprint) if isinstance(layer, Fill))
    return dict(zip(footprint.legend, fills, strict=False))


def style_table(layers: Mapping[str, Features], footprint: Footprint | None) -> pd.DataFrame:
    """The rows of `layer_styles`. A layer's first style is the one that it opens in."""
    rows = [
        {
            "f_table_catalog": "",
            "f_table_schema": "",
            "f_table_name": name,
            "f_geometry_column": "geom",
            "styleName": title,
            "styleQML": vector_style(rules, geometry, label_colour=_LABELLED.get(name)),
            "styleSLD": "",
            "useAsDefault": number == 0 and geometry == _geometries(layer)[0],
            "description": title,
            "owner": "",
            "ui": "",
        }
        for name, layer in layers.items()
        for geometry in _geometries(layer)
        for number, (title, rules) in enumerate(_styles(name, layer, footprint, geometry))
    ]
    # QGIS orders styles by this column, and loads none without it.
    return pd.DataFrame(rows).assign(update_time=pd.Timestamp.now("UTC").floor("s"))


def _geometries(layer: Features) -> list[str]:
    """QGIS opens a mixed layer as one layer for each geometry, and a style fits only one of them."""
    return ["polygon", "line", "point"] if layer.geometry_type == "mixed" else [layer.geometry_type]


def _styles(name: str, layer: Features, footprint: Footprint | None, geometry: str) -> Iterator[tuple[str, list[Rule]]]:
    title = f"As in the report ({geometry}s)" if layer.geometry_type == "mixed" else "As in the report"
    if name in _RULES:
        yield title, _RULES[name]
    elif name == "damage" and "grade" in layer.header:
        grades = layer.column("grade").astype("category").cat.categories.astype(str)[-len(palette.GRADES) :]
        rules = [
            Rule(sentence_case(grade.replace("-", " ")), colour, equals("grade", grade), size=2.2, shape="square")
            for grade, colour in zip(grades, palette.GRADES, strict=False)
        ]
        yield title, [Rule("Not graded", palette.UNGRADED, size=2.2, shape="square"), *rules]
    elif footprint is not None and "band" in layer.header:
        colours = hazard_colours(footprint)
        yield title, [Rule(sentence_case(band), colour, equals("band", band)) for band, colour in colours.items()]
    if name == ZONE_TOTALS and (column := next((x for x in _TOTALS if x in layer.header), None)):
        yield label(column, footprint.hazard if footprint else ""), _shaded(layer, column)


def _shaded(zones: Features, column: str) -> list[Rule]:
    """In equal steps. A zone of which nothing was observed is hatched, and never shown as nil."""
    largest = np.nanmax([0, *pd.to_numeric(zones.rows[column].iloc[:-2])])
    edges, unit = np.linspace(0, largest, len(palette.ZONE_RAMP) + 1).tolist(), "km2" if "km2" in column else "count"
    seen = f' AND "observed_pct" >= {NOTHING_OBSERVED}' if "observed_pct" in zones.rows else ""
    rules = [
        Rule("Not observed", palette.HATCH, brush="b_diagonal", edge=_BORDER),
        Rule("0", "#ffffff", f'"{column}" = 0{seen}', edge=_BORDER),
    ]
    for low, high, colour in zip(edges, edges[1:], palette.ZONE_RAMP if largest else (), strict=False):
        condition = f'"{column}" > {low}' + (f' AND "{column}" <= {high}' if high < largest else "")
        rules.append(Rule(f"Up to {shown(high, unit)}", colour, condition, edge=_BORDER))
    return rules
