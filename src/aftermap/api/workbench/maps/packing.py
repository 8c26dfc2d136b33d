"""Making the folder that a map is drawn from, and opening it."""

import io
import json
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL import Image

from aftermap.api.workbench.home import Home, NotFoundError, stamp
from aftermap.api.workbench.maps.cells import Cells, pack_cells
from aftermap.api.workbench.maps.shapes import Shapes, pack_shapes
from aftermap.api.workbench.maps.styles import styled_features, styled_footprint
from aftermap.api.workbench.maps.world import TILE_PX, spot
from aftermap.api.workbench.replies import Found, MapInfo
from aftermap.core.files import hash_json, write_json
from aftermap.core.version import __version__
from aftermap.grid.lonlat import lonlat_bounds
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.values import Value
from aftermap.spatial.footprint import Footprint

_FORMAT, _MAP_FILE = 1, "map.json"


def pack(home: Home, key: str, value: Value, title: str) -> str | None:
    """The map's id; None if there is nothing to draw. `key` stands for the content, so equal maps are kept once."""
    if not isinstance(value, Raster | Features | Footprint) or (isinstance(value, Features) and not len(value)):
        return None
    file = [value.path, stamp(Path(value.path))] if isinstance(value, Raster) else None
    name = hash_json([key, title, file, __version__])[:24]
    if (home.maps / name).is_dir():
        return name
    folder, pixels = Path(tempfile.mkdtemp(dir=home.scratch)), value.frame.pixels
    try:
        if isinstance(value, Raster):
            about, legend, order = pack_cells(value, folder)
            bounds: Any = (0, 0, *value.grid.shape[::-1]) if pixels else value.grid.bounds()
        else:
            styled = styled_features(value, title) if isinstance(value, Features) else styled_footprint(value)
            about, legend, order = pack_shapes(styled, pixels, folder)
            about["units"] = dict(value.units) if isinstance(value, Features) else {}
            focus = styled.focus[shapely.is_geometry(styled.focus) & ~shapely.is_empty(styled.focus)]
            bounds = None if not len(focus) else shapely.total_bounds(focus) if pixels else lonlat_bounds(focus)
        if bounds is not None:
            bounds = [float(edge) for edge in bounds]
            bounds[2] += 360 * (bounds[2] < bounds[0])
        frame: Any = "pixels" if pixels else "earth"
        credit = getattr(value, "credit", None)
        info = MapInfo(id=name, title=title, frame=frame, bounds=bounds, legend=legend, order=order, credit=credit)
        write_json(folder / _MAP_FILE, {"format": _FORMAT, "info": info.model_dump(), "about": about})
        # Another worker may have made the same map meanwhile.
        with suppress(OSError):
            folder.rename(home.maps / name)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    return name


def stored_info(home: Home, name: str) -> MapInfo:
    return MapInfo(**_stored(home, name)["info"])


def _stored(home: Home, name: str) -> dict[str, Any]:
    if not re.fullmatch("[0-9a-f]{24}", name) or not (path := home.maps / name / _MAP_FILE).is_file():
        raise NotFoundError("There is no such map. If it is of an earlier run, run that again.")
    return json.loads(path.read_bytes())


class OpenMap:
    def __init__(self, home: Home, name: str) -> None:
        stored, folder = _stored(home, name), home.maps / name
        self.info, about = MapInfo(**stored["info"]), stored["about"]
        pixels = self.info.frame == "pixels"
        try:
            self.content = Shapes(folder, about, pixels) if "styles" in about else Cells(folder, about, home)
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise NotFoundError(f"The map '{self.info.title}' can no longer be drawn. Run it again.") from error

    def tile(self, z: int, x: int, y: int) -> bytes:
        scale = 2.0**z
        column = x if self.content.pixels or z < 0 else x % 2**z
        picture = self.content.draw(np.array([column, y]) * TILE_PX / scale, scale)
        image = Image.new("RGBA", (TILE_PX, TILE_PX)) if picture is None else Image.fromarray(picture)
        image.save(stream := io.BytesIO(), "PNG", compress_level=1)
        return stream.getvalue()

    def at(self, x: float, y: float, zoom: float) -> list[Found]:
        return self.content.at(spot(x, y, self.content.pixels), 2.0**zoom)
