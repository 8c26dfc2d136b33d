"""Names to find one's way by, on a map that has no base map."""

from collections.abc import Sequence

import shapely

from aftermap.api.workbench.replies import PlaceName
from aftermap.layers.layer import Layer
from aftermap.layers.table import Features

_MOST_NAMES = 500


def place_names(layers: Sequence[Layer]) -> list[PlaceName]:
    named = [x for x in layers if isinstance(x, Features) and not x.frame.pixels and "name" in x.rows]
    layer = next((x for role in ("places", "zones") for x in named if x.role == role), None)
    if layer is None:
        return []
    rows = layer.rows.dropna(subset=["name", "geometry"])
    if "people" in rows:
        rows = rows.sort_values("people", ascending=False, kind="stable")
    rows = rows.head(_MOST_NAMES)
    points, which = shapely.get_coordinates(shapely.point_on_surface(rows["geometry"].to_numpy()), return_index=True)
    return [
        PlaceName(name=str(name), at=at) for name, at in zip(rows["name"].iloc[which], points.tolist(), strict=True)
    ]
