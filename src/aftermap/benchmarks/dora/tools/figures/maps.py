"""Figures of one image: overlays, damage maps and routes. matplotlib is loaded only when one is drawn."""

from typing import Any

from PIL import Image, ImageColor

from aftermap.benchmarks.dora.tools.declaring import Result
from aftermap.benchmarks.dora.tools.figures.drawing import (
    RED,
    Drawn,
    class_colours,
    classes_at,
    figure_tool,
    picture_at,
)
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.core.errors import InputError
from aftermap.reports.figures.images import Colour, tinted
from aftermap.reports.maps.picture import Picture

_ELEMENTS = "title has_legend legend_alpha point_marker_count point_marker_labels north_arrow scale_bar"
_MARKER, _ROUTE, _START, _END = (0, 255, 255), (0, 191, 255), (46, 204, 113), (231, 76, 60)
_GREY = 240


@figure_tool("vis.overlay_mask", "classes_present class_labels")
def overlay_mask(
    space: Space, image_path: str, mask_path: str, alpha: float = 0.45, class_labels: dict[str, str] | None = None
) -> Drawn:
    """Tint an image by a mask's classes, with no frame or legend. Classes 1 to 6 are [255,215,0], [255,140,0],
    [220,20,60], [128,0,128], [30,144,255] and [0,191,255]; 255 is [255,0,0]."""
    image = picture_at(space, image_path)
    classes, present = classes_at(space, mask_path, image)
    picture = Picture(tinted(image, classes, class_colours(present, {}), alpha))
    return picture, {"classes_present": present, "class_labels": class_labels or {}}


@figure_tool("vis.add_map_elements", _ELEMENTS, "map_with_elements")
def add_map_elements(
    space: Space,
    image_path: str,
    title: str | None = None,
    legend_items: list[dict[str, Any]] | None = None,
    legend_alpha: float | None = None,
    point_markers: list[dict[str, Any]] | None = None,
    north_arrow: bool = True,
    scale_bar: bool = True,
    pixel_size_m: float | None = None,
) -> Drawn:
    """Frame an image as a map. A legend item is {label, color: [r, g, b]}; a marker is {pixel_row, pixel_col, label,
    color, radius}. The scale bar needs `pixel_size_m`."""
    from aftermap.reports.figures.framed import Marker, framed

    legend = [
        (str(item.get("label", "item")), _paled(_colour(item.get("color"), RED), legend_alpha))
        for item in legend_items or []
    ]
    markers = []
    for each in point_markers or []:
        row, column = _first(each, "pixel_row", "row", "y"), _first(each, "pixel_col", "col", "x")
        if row is not None and column is not None:
            label = "" if each.get("label") is None else str(each["label"]).strip()
            radius = min(max(float(each.get("radius") or 7), 1), 200)
            markers.append(Marker(float(row), float(column), _colour(each.get("color"), _MARKER), label, radius))
    size = pixel_size_m if scale_bar else None
    image = picture_at(space, image_path)
    picture = framed(image, title=title, legend=legend, markers=markers, pixel_size_m=size, north_arrow=north_arrow)
    return picture, _elements(title, bool(legend), legend_alpha, size) | {
        "point_marker_count": len(point_markers or []),
        "point_marker_labels": [marker.label for marker in markers if marker.label],
        "north_arrow": north_arrow,
    }


@figure_tool("vis.damage_map", f"{_ELEMENTS} layers")
def damage_map(
    space: Space,
    base_image_path: str,
    overlay_mask_path: str | None,
    title: str = "Damage Assessment Map",
    pixel_size_m: float | None = None,
    class_labels: dict[str, str] | None = None,
    alpha: float = 0.45,
) -> Drawn:
    """A finished map: the image tinted by a mask, with a title, legend, north arrow and, given `pixel_size_m`, a scale
    bar. `class_labels` names the mask's values, as in {"1": "intact"}."""
    from aftermap.reports.figures.framed import framed

    image, legend = _overlaid(space, base_image_path, overlay_mask_path, class_labels, alpha)
    picture = framed(image, title=title, legend=legend, pixel_size_m=pixel_size_m)
    layers = ["base_image", "overlay_mask"] if overlay_mask_path else ["base_image"]
    result = _elements(title, bool(legend), alpha if overlay_mask_path else None, pixel_size_m)
    return picture, result | {"layers": layers}


@figure_tool("vis.route_map", "path_point_count start_point end_point point_marker_labels has_overlay legend_items")
def route_map(
    space: Space,
    base_image_path: str,
    path_pixels: list[list[int]],
    title: str = "Intact Route Map",
    pixel_size_m: float | None = None,
    start_point: list[int] | None = None,
    end_point: list[int] | None = None,
    overlay_mask_path: str | None = None,
    class_labels: dict[str, str] | None = None,
    alpha: float = 0.35,
    route_color: list[int] | None = None,
    route_width: int = 5,
) -> Drawn:
    """Draw a route of [row, col] points on an image, over an optional mask, and mark its start and end."""
    from aftermap.reports.figures.framed import Marker, Route, framed

    image, legend = _overlaid(space, base_image_path, overlay_mask_path, class_labels, alpha)
    points = [[int(point[0]), int(point[1])] for point in path_pixels if len(point) >= 2]
    start, end = start_point or (points[0] if points else None), end_point or (points[-1] if points else None)
    markers = [
        Marker(point[0], point[1], colour, label, 9)
        for point, colour, label in ((start, _START, "Route start"), (end, _END, "Route end"))
        if point and len(point) >= 2
    ]
    route = Route(points, _colour(route_color, _ROUTE), min(max(route_width, 1), 100))
    legend += [("intact route", route.colour), ("route start", _START), ("route end", _END)]
    return framed(image, title=title, legend=legend, markers=markers, route=route, pixel_size_m=pixel_size_m), {
        "path_point_count": len(points),
        "start_point": start,
        "end_point": end,
        "point_marker_labels": [marker.label for marker in markers],
        "has_overlay": bool(overlay_mask_path),
        "legend_items": [label for label, _ in legend],
    }


def _overlaid(
    space: Space, image_path: str, mask_path: str | None, names: dict[str, str] | None, alpha: float
) -> tuple[Image.Image, list[tuple[str, Colour]]]:
    image = picture_at(space, image_path)
    if not mask_path:
        return image, []
    classes, present = classes_at(space, mask_path, image)
    labels = {value: str((names or {}).get(str(value), f"class_{value}")) for value in present}
    colours = class_colours(present, labels)
    return tinted(image, classes, colours, alpha), [(labels[value], colours[value]) for value in present]


def _elements(title: str | None, has_legend: bool, alpha: float | None, pixel_size_m: float | None) -> Result:
    return {
        "title": title,
        "has_legend": has_legend,
        "legend_alpha": alpha,
        "point_marker_count": 0,
        "point_marker_labels": [],
        "north_arrow": True,
        "scale_bar": pixel_size_m is not None,
    }


def _first(entries: dict[str, Any], *keys: str) -> Any:
    return next((entries[key] for key in keys if entries.get(key) is not None), None)


def _colour(given: Any, default: Colour) -> Colour:
    try:
        parts = ImageColor.getrgb(given) if given and isinstance(given, str) else given or default
        red, green, blue = (min(max(int(part), 0), 255) for part in parts[:3])
    except (TypeError, ValueError, KeyError):
        raise InputError(f"{given!r} is not a colour. Give [red, green, blue], each from 0 to 255.") from None
    return red, green, blue


def _paled(colour: Colour, alpha: float | None) -> Colour:
    return colour if alpha is None else _colour([(1 - alpha) * _GREY + alpha * part for part in colour], colour)
