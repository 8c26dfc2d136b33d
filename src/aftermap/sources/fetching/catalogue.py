"""Searching a STAC catalogue, to the last page."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urljoin, urlsplit

import numpy as np
import shapely
from shapely.errors import ShapelyError

from aftermap.core.arrays import Geometry
from aftermap.core.errors import AftermapError
from aftermap.core.files import hash_json
from aftermap.grid.lonlat import wrap
from aftermap.sources.fetching.request import Box, Period
from aftermap.sources.fetching.services import public
from aftermap.sources.fetching.web import Web, unexpected

_MOST_PAGES = 500


@dataclass(frozen=True)
class Item:
    id: str
    time: datetime
    footprint: Geometry
    properties: Mapping[str, Any]
    hrefs: Mapping[str, str]


def search(web: Web, root: str, collection: str, box: Box, period: Period | None = None) -> list[Item]:
    url = f"{root}/search"
    body: dict[str, Any] = {"collections": [collection], "bbox": list(box), "limit": 100}
    if period:
        body["datetime"] = f"{period.first}T00:00:00Z/{period.last}T23:59:59Z"
    web.announce(f"Searching {collection}")
    try:
        items = _all_pages(web, url, body)
    except (KeyError, TypeError, ValueError, AttributeError, ShapelyError):
        raise unexpected(url, "a list of STAC items") from None
    return [item for item in items if period is None or period.first <= item.time.date() <= period.last]


def _all_pages(web: Web, start: str, body: dict[str, Any]) -> list[Item]:
    """An empty page is not the last while it links to another."""
    items: dict[str, Item] = {}
    asked, method, url, headers = set[str](), "POST", start, dict[str, str]()
    while (key := hash_json([method, url, headers, method == "POST" and body])) not in asked:
        asked.add(key)
        page = web.document(method, url, json=body if method == "POST" else None, headers=headers)
        items |= {item.id: item for item in (_item(each, url) for each in page["features"])}
        link = next((each for each in page.get("links") or [] if each.get("rel") == "next"), None)
        if link is None:
            return list(items.values())
        url, method = urljoin(url, link["href"]), "POST" if link.get("method", "").upper() == "POST" else "GET"
        if urlsplit(url).hostname != urlsplit(start).hostname:
            raise AftermapError(f"{public(start)}: its next page is on another host, which is not followed.")
        merged = link.get("merge", False)
        body = (body if merged or "body" not in link else {}) | (link.get("body") or {})
        headers = (headers if merged else {}) | (link.get("headers") or {})
        if len(asked) == _MOST_PAGES:
            break
    raise AftermapError(f"{public(start)}: its pages never end, so scenes may be missing. Try later, or fewer days.")


def _item(feature: Mapping[str, Any], base: str) -> Item:
    properties = feature["properties"]
    time = datetime.fromisoformat(properties.get("datetime") or properties["start_datetime"])
    return Item(
        id=str(feature["id"]),
        time=time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC),
        footprint=shapely.make_valid(wrap(np.array([shapely.geometry.shape(feature["geometry"])]))[0]),
        properties=properties,
        hrefs={name: urljoin(base, asset["href"]) for name, asset in feature["assets"].items()},
    )
