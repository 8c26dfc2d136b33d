"""A route as GPX 1.1, for satellite navigators and phones."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import shapely

from aftermap.core.errors import InputError
from aftermap.core.files import write_text
from aftermap.layers.table import Features
from aftermap.reports.display import shown

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_text(text: str) -> str:
    """Without the characters that XML cannot hold."""
    return _NOT_IN_XML.sub(" ", text)


def is_drivable(route: Features) -> bool:
    """Whether it has a line on the Earth."""
    return not route.frame.pixels and bool((shapely.length(route.geometries) > 0).any())


def write_gpx(path: Path, route: Features, *, title: str = "Route", notes: Sequence[str] = ()) -> None:
    """One track for each row. A GPX `rte` would let the device choose its own roads, through the water."""
    if not is_drivable(route):
        cause = "it is in an image's pixels" if route.frame.pixels else "there is no route"
        raise InputError(f"{path.name}: cannot be written as GPX: {cause}.")
    root = Element("gpx", version="1.1", creator="Aftermap", xmlns="http://www.topografix.com/GPX/1/1")
    caveats = " ".join([*notes, "Not checked on the ground."])
    _described(SubElement(root, "metadata"), name=title, desc=caveats)
    tracks = []
    for row, line in zip(route.records(), route.geometries, strict=True):
        if line is None or not line.length:
            continue
        parts = [shapely.get_coordinates(part).tolist() for part in shapely.get_parts(line)]
        _described(_point(root, "wpt", *parts[0][0]), name="Start")
        _described(_point(root, "wpt", *parts[-1][-1]), name=row.get("name") or "End")
        figures = [f"{shown(row[x], unit)} {unit}." for x, unit in (("km", "km"), ("minutes", "min")) if row.get(x)]
        name = f"{title} to {row['name']}" if row.get("name") else title
        tracks.append(track := _described(Element("trk"), name=name, desc=" ".join([*figures, caveats])))
        for part in parts:
            segment = SubElement(track, "trkseg")
            for longitude, latitude in part:
                _point(segment, "trkpt", longitude, latitude)
    # The schema wants every waypoint before the first track.
    root.extend(tracks)
    indent(root)
    write_text(path, f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n')


def _point(parent: Element, tag: str, longitude: float, latitude: float) -> Element:
    # The schema allows -180, but not 180.
    return SubElement(parent, tag, lat=f"{latitude:.7f}", lon=f"{(round(longitude, 7) + 180) % 360 - 180:.7f}")


def _described(element: Element, **texts: object) -> Element:
    for tag, text in texts.items():
        SubElement(element, tag).text = xml_text(str(text))
    return element
