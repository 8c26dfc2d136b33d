"""QGIS's style format. Sizes are in points, as on the report's maps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, tostring

from aftermap.reports.exports.gpx import xml_text

_SYMBOL_TYPES = {"point": "marker", "line": "line", "polygon": "fill"}
_NO_MATCH = "ELSE"


@dataclass(frozen=True)
class Rule:
    """How the features that meet a condition are drawn, whatever their geometry."""

    label: str
    colour: str
    # A QGIS expression. By default, all that no other rule takes.
    condition: str = _NO_MATCH
    # Of a marker, and of a line.
    size: float = 3
    width: float = 0.6
    shape: str = "circle"
    edge: str | None = None
    # Qt's brush: solid, no, b_diagonal.
    brush: str = "solid"
    dashed: bool = False


def equals(column: str, value: str) -> str:
    quoted = value.replace("\\", "\\\\").replace("'", "''")
    return f"\"{column}\" = '{quoted}'"


def vector_style(rules: Sequence[Rule], geometry: str, *, label_colour: str | None = None) -> str:
    """Later rules are drawn on top. With `label_colour`, features are labelled by their name."""
    root = Element("qgis", version="3.22.0", styleCategories="Symbology|Labeling")
    renderer = SubElement(root, "renderer-v2", type="RuleRenderer", symbollevels="1")
    listed, symbols = SubElement(renderer, "rules", key="root"), SubElement(renderer, "symbols")
    for number, rule in enumerate(rules):
        name = str(number)
        SubElement(listed, "rule", key=f"rule{name}", symbol=name, label=rule.label, filter=rule.condition)
        symbol = SubElement(symbols, "symbol", name=name, type=_SYMBOL_TYPES[geometry], alpha="1")
        kind, properties = _symbol_layer(rule, geometry)
        layer = SubElement(symbol, "layer", {"class": kind, "pass": name, "enabled": "1"})
        options = SubElement(layer, "Option", type="Map")
        for key, value in properties.items():
            SubElement(options, "Option", name=key, value=str(value), type="QString")
    if label_colour:
        root.set("labelsEnabled", "1")
        settings = SubElement(SubElement(root, "labeling", type="simple"), "settings")
        look = {"fontSize": "8", "fontSizeUnit": "Point", "textOpacity": "1", "textColor": _rgba(label_colour)}
        text = SubElement(settings, "text-style", look, fieldName="name", isExpression="0", allowHtml="0")
        SubElement(text, "text-buffer", bufferDraw="1", bufferSize="0.7", bufferColor=_rgba("#ffffff"))
        SubElement(settings, "placement", placement="0", dist="1.5", centroidInside="1")
    return _document(root)


def _symbol_layer(rule: Rule, geometry: str) -> tuple[str, dict[str, object]]:
    colour, dashes = _rgba(rule.colour), "dash dot" if rule.dashed else "solid"
    if geometry == "line":
        line = {"line_color": colour, "line_width": rule.width, "line_style": dashes, "capstyle": "round"}
        return "SimpleLine", line | {"line_width_unit": "Point"}
    look: dict[str, object] = {"color": colour, "outline_color": _rgba(rule.edge or rule.colour)}
    look |= {"outline_width": rule.width if rule.edge else 0, "outline_width_unit": "Point", "outline_style": dashes}
    if geometry == "point":
        return "SimpleMarker", look | {"name": rule.shape, "size": rule.size, "size_unit": "Point"}
    return "SimpleFill", look | {"style": rule.brush}


def palette_style(entries: Sequence[tuple[int, str, str]], *, unseen: str) -> str:
    """For a raster of classes: each value, its name and its colour. 0 is clear, and no data is not."""
    root, renderer = _raster("paletted", nodataColor=_rgba(unseen))
    colours = SubElement(renderer, "colorPalette")
    for value, name, colour in entries:
        SubElement(colours, "paletteEntry", value=str(value), label=name, color=colour, alpha="255" if value else "0")
    return _document(root)


def ramp_style(metres: Mapping[float, str], *, unseen: str) -> str:
    limits = {"classificationMin": "0", "classificationMax": str(max(metres))}
    root, renderer = _raster("singlebandpseudocolor", nodataColor=_rgba(unseen), **limits)
    ramp = SubElement(SubElement(renderer, "rastershader"), "colorrampshader", colorRampType="INTERPOLATED", clip="0")
    for depth, colour in metres.items():
        SubElement(ramp, "item", value=str(depth), label=f"{depth:g} m", color=colour, alpha="255" if depth else "0")
    return _document(root)


def _raster(kind: str, **settings: str) -> tuple[Element, Element]:
    root = Element("qgis", version="3.22.0")
    return root, SubElement(SubElement(root, "pipe"), "rasterrenderer", settings, type=kind, band="1", opacity="1")


def _rgba(colour: str) -> str:
    return ",".join(map(str, (*bytes.fromhex(colour[1:]), 255)))


def _document(root: Element) -> str:
    return xml_text(tostring(root, encoding="unicode")) + "\n"
