"""Reading the label files of the xBD building damage set."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Geometries
from aftermap.grid.frames import Frame
from aftermap.grid.lonlat import WGS84
from aftermap.layers.layer import Layer
from aftermap.layers.reading.dates import date_in, days_in
from aftermap.layers.reading.draft import Draft
from aftermap.layers.reading.feature_layers import one_layer
from aftermap.layers.reading.formats import NotALayerError, decode, read_bytes
from aftermap.layers.reading.notes import Notes
from aftermap.layers.reading.placing import place, repaired
from aftermap.layers.source import Source

_CREDIT = "xBD (Gupta et al. 2019), CC BY-NC-SA 4.0"


def is_xbd(path: Path) -> bool:
    head = read_bytes(path, 4096)
    return b'"features"' in head and (b'"lng_lat"' in head or b'"xy"' in head) and b'"geometry"' not in head


def read_xbd(source: Source) -> Layer:
    path, notes = Path(source.path), Notes(source)
    if source.role not in (None, "buildings"):
        raise notes.error(f"holds xBD building labels, so it cannot be the {source.role} layer.")
    try:
        document = json.loads(decode(read_bytes(path))[0])
        metadata = dict(document.get("metadata") or {})
        mapped, drawn = (list(document["features"].get(name) or ()) for name in ("lng_lat", "xy"))
        properties = [dict(feature.get("properties") or {}) for feature in mapped or drawn]
        shapes, in_image = _shapes(mapped or drawn), _shapes(drawn)
        by_uid = {(x.get("properties") or {}).get("uid"): shape for x, shape in zip(drawn, in_image, strict=True)}
        shape = (int(metadata.get("height", 1024)), int(metadata.get("width", 1024)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, shapely.errors.GEOSException) as error:
        raise notes.error(f"is not a whole xBD label file; it may be cut short or damaged ({error})") from error
    if not properties:
        raise NotALayerError("xBD labels of a scene without buildings")

    rows = pd.DataFrame({name: [each.get(name) for each in properties] for name in ("uid", "subtype")}, dtype="str")
    if len(by_uid) == len(drawn) or len(drawn) != len(rows):
        in_image = np.array([by_uid.get(each.get("uid")) for each in properties], dtype=object)
    if drawn:
        centres = shapely.centroid(in_image)
        rows = rows.assign(
            image_x=shapely.get_x(centres), image_y=shapely.get_y(centres), image_area_px=shapely.area(in_image)
        )
    captured = next(iter(days_in(str(metadata.get("capture_date")))), None)
    about = {"disaster": metadata.get("disaster"), "disaster_type": metadata.get("disaster_type"), "captured": captured}
    rows = rows.assign(**{name: str(text) for name, text in about.items() if text}).dropna(axis=1, how="all")
    if mapped:
        geometries, crs, frame = place(shapes, WGS84, notes)
    else:
        notes.warn("has no lng_lat, so it is measured in the pixels of its image.")
        geometries, crs, frame = repaired(shapes, notes), None, Frame(True, source.pixel_size_m, shape)
    # Before and after, rather than the day of capture, so that labels pair with their images.
    named = [date_in(name) for name in (path.stem, str(metadata.get("img_name")))]
    date = next((x for x in named if x in ("before", "after")), "after" if "subtype" in rows else "before")
    if source.date is None:
        notes.assume(f"xBD labels, taken as the buildings {date} the disaster.")
    return one_layer(Draft(notes, (path.stem,), rows, geometries, crs, frame), "buildings", date=date, credit=_CREDIT)


def read_outlines(notes: Notes) -> tuple[Draft, Geometries]:
    """The buildings with their own properties, and their outlines as shares of the image's width and height."""
    try:
        document = json.loads(decode(read_bytes(Path(notes.source.path)))[0])
        metadata = dict(document.get("metadata") or {})
        mapped, drawn = (list(document["features"].get(name) or ()) for name in ("lng_lat", "xy"))
        rows = pd.DataFrame([dict(feature.get("properties") or {}) for feature in mapped or drawn], dtype=object)
        shapes, in_image = _shapes(mapped or drawn), repaired(_shapes(drawn), None)
        by_uid = {(x.get("properties") or {}).get("uid"): shape for x, shape in zip(drawn, in_image, strict=True)}
        size = (int(metadata.get("width", 1024)), int(metadata.get("height", 1024)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, shapely.errors.GEOSException) as error:
        raise notes.error(f"is not a whole xBD label file; it may be cut short or damaged ({error})") from error
    if len(drawn) != len(rows) or ("uid" in rows and len(by_uid) == len(drawn)):
        in_image = np.array([by_uid.get(uid) for uid in rows.get("uid", [None] * len(rows))], dtype=object)
    placed = place(shapes, WGS84, notes) if mapped else (repaired(shapes, notes), None, Frame(True, None, size[::-1]))
    names = (Path(str(metadata.get("img_name") or "")).stem,)
    return Draft(notes, names, rows, *placed), shapely.transform(in_image, lambda points: points / size)


def _shapes(features: list[Any]) -> Geometries:
    return shapely.from_wkt(np.array([feature["wkt"] for feature in features], dtype=object), on_invalid="fix")
