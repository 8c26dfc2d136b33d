"""Small road networks in metres, and the access tools called on them."""

from pathlib import Path

import shapely

from aftermap.plans.workspace import Workspace
from aftermap.tools import access as tools
from aftermap.tools.flood import flood_extent
from tests.builders import features, line

# These tools write no file.
WORKSPACE = Workspace(Path("unused"))


def roads(*lines, **options):
    return features([line(*points) for points in lines], role="roads", **options)


def points(*places, **options):
    return features([place and shapely.Point(place) for place in places], **options)


def flood(**layers):
    return flood_extent.function(WORKSPACE, **layers)


def water(*boxes, depth_m=None, **layers):
    shapes = [shapely.box(*box) for box in boxes]
    if depth_m is None:
        return flood(flood=features(shapes, role="flood"), **layers)
    return flood(depth=features(shapes, role="flood_depth", depth_m=depth_m), **layers)


def network(layer, hazard=None, **options):
    return tools.road_network.function(WORKSPACE, layer, hazard, **options)


def access(*arguments, **options):
    return tools.access.function(WORKSPACE, *arguments, **options)


def route(net, start, end, **options):
    """Ends are layers, lists of degrees, or tuples of metres."""
    start, end = (points(place) if isinstance(place, tuple) else place for place in (start, end))
    return tools.route.function(WORKSPACE, net, start, end, **options)


def figures(record):
    return {name: field.value for name, field in record.fields.items() if field.kind == "figure"}


def km(*arguments, **options):
    return figures(route(*arguments, **options))["km"]
