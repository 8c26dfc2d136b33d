"""From a click on the map to the stretch of road between the junctions on either side."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import shapely
from shapely.ops import substring

from aftermap.api.workbench.maps.shapes import Shapes
from aftermap.api.workbench.maps.world import from_world, spot
from aftermap.api.workbench.replies import Mark
from aftermap.api.workbench.requests import NewMark
from aftermap.core.arrays import Geometry
from aftermap.core.errors import InputError
from aftermap.core.files import hash_json

_REACH_PX = 14
# A metre at the equator, in the world's units.
_METRE = 256 / 40_075_017


def mark_at(roads: Shapes, wanted: NewMark, road_classes: Sequence[str]) -> Mark:
    """The id stands for the stretch, so a second mark on it replaces the first."""
    at, metre = spot(wanted.at[0], wanted.at[1], roads.pixels), 1.0 if roads.pixels else _METRE
    reach = max(40 * metre, _REACH_PX / 2.0**wanted.zoom if wanted.zoom is not None else 0)

    def is_road(part: int, shape: Geometry) -> bool:
        return shape.geom_type == "LineString" and (roads.row(part).get("road_class") or "unclassed") in road_classes

    near = [(part, shape) for part, shape in roads.nearest(at, reach) if is_road(part, shape)]
    if not near:
        raise InputError("There is no road for vehicles at that point. Zoom in, and click on the road itself.")
    point = shapely.Point(at)
    # A bridge that is drawn on top of its road is not itself in the network.
    alike = [each for each in near if each[1].distance(point) <= near[0][1].distance(point) + metre]
    beneath = [x for x in alike if not roads.row(x[0]).get("bridge")] if roads.row(near[0][0]).get("bridge") else []
    part, line = (beneath or near)[0]
    box = np.array(line.bounds)
    others = [(int(x), roads.geometry(x)) for x in roads.within(box[:2] - metre, box[2:] + metre) if x != part]
    stretch = _between_junctions(line, [shape for x, shape in others if is_road(x, shape)], line.project(point), metre)
    stretch = shapely.remove_repeated_points(stretch, metre / 1000)
    points = np.round(from_world(shapely.get_coordinates(stretch), roads.pixels), 9).tolist()
    return Mark(
        id=hash_json(points)[:16],
        state=wanted.state,
        name=roads.row(part).get("name"),
        note=wanted.note.strip(),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        line=points,
    )


def _between_junctions(line: Geometry, others: list[Geometry], along: float, metre: float) -> Geometry:
    shapes = np.array(others, dtype=object)
    crossings = shapely.get_parts(shapely.intersection(line, shapes))
    ends = np.concatenate([shapely.get_point(shapes, 0), shapely.get_point(shapes, -1)])
    points = np.concatenate([crossings[shapely.get_type_id(crossings) == 0], ends[shapely.dwithin(ends, line, metre)]])
    cuts = shapely.line_locate_point(line, points)
    cuts = cuts[(cuts > metre) & (cuts < line.length - metre)]
    return substring(line, cuts[cuts <= along].max(initial=0), cuts[cuts > along].min(initial=line.length))
