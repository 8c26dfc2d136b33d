"""Asking Overpass, a piece of ground at a time."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np

from aftermap.core.errors import AftermapError
from aftermap.core.files import hash_json, write_text
from aftermap.sources.fetching.countries import THREE_LETTERS
from aftermap.sources.fetching.request import Box
from aftermap.sources.fetching.services import endpoint, public
from aftermap.sources.fetching.web import AGAIN, Web, unexpected

_SERVER_S = 180
# A piece that is too much for the server is quartered, this many times at most.
_MOST_SPLITS = 3


@dataclass(frozen=True)
class Overpass:
    web: Web
    scratch: Path

    def count(self, selectors: Sequence[str], box: Box) -> int | None:
        """None if the server gave up."""
        reply = self._ask(_query(selectors, box, "count"))
        try:
            return None if _gave_up(reply) else int(reply["elements"][0]["tags"]["total"])
        except (KeyError, IndexError, TypeError, ValueError):
            raise unexpected(endpoint("OVERPASS"), "a count") from None

    def countries_bordering(self, box: Box) -> set[str]:
        """Those whose border runs through the box."""
        reply = self._ask(_query(['relation["boundary"="administrative"]["admin_level"="2"]'], box, "tags"))
        if remark := _gave_up(reply):
            raise AftermapError(f"{public(endpoint('OVERPASS'))}: could not list the borders: {remark}.")
        tags = [each.get("tags", {}) for each in reply["elements"]]
        codes = {each.get("ISO3166-1:alpha2") or each.get("ISO3166-1") for each in tags}
        return {THREE_LETTERS[code] for code in codes if code in THREE_LETTERS}

    def replies(self, selectors: Sequence[str], box: Box, degrees: float, title: str) -> Iterator[dict[str, Any]]:
        """Complete ones that cover the box. What crosses from one piece into another is in both."""
        west, south, east, north = box
        pieces = _pieces(box, *(math.ceil(side / degrees) for side in (east - west, north - south)))
        for number, piece in enumerate(pieces, start=1):
            self.web.announce(f"Fetching {title}: piece {number} of {len(pieces)}")
            yield from self._complete(selectors, piece, _MOST_SPLITS)

    def _complete(self, selectors: Sequence[str], box: Box, splits_left: int) -> Iterator[dict[str, Any]]:
        query = _query(selectors, box, "geom")
        kept = self.scratch / f"{hash_json(query)[:24]}.json"
        reply = _read(kept) or self._ask(query)
        remark = _gave_up(reply)
        if remark and not splits_left:
            raise AftermapError(f"{public(endpoint('OVERPASS'))}: gave up even on a small piece: {remark}. {AGAIN}")
        if not kept.exists():
            write_text(kept, json.dumps({"remark": remark} if remark else reply))
        if not remark:
            yield reply
            return
        self.web.narrate(f"Overpass did not finish ({remark}). Asking for smaller pieces.")
        for piece in _pieces(box, 2, 2):
            yield from self._complete(selectors, piece, splits_left - 1)

    def _ask(self, query: str) -> dict[str, Any]:
        reply = self.web.document("POST", endpoint("OVERPASS"), data={"data": query}, timeout=_SERVER_S + 60)
        elements = reply.get("elements") if isinstance(reply, dict) else None
        if not isinstance(elements, list) or not all(isinstance(each, dict) for each in elements):
            raise unexpected(endpoint("OVERPASS"), "a list of map elements")
        return reply


def _read(kept: Path) -> dict[str, Any] | None:
    try:
        return json.loads(kept.read_bytes())
    except (OSError, ValueError):
        return None


def _gave_up(reply: dict[str, Any]) -> str:
    """Out of time or memory, Overpass still answers 200, with the elements so far and a remark."""
    return str(reply.get("remark") or "").strip().rstrip(".")


def _query(selectors: Sequence[str], box: Box, out: str) -> str:
    west, south, east, north = box
    within = f"({south:.7f},{west:.7f},{north:.7f},{east:.7f})"
    return f"[out:json][timeout:{_SERVER_S}];({''.join(f'{each}{within};' for each in selectors)});out {out};"


def _pieces(box: Box, across: int, up: int) -> list[Box]:
    xs, ys = np.linspace(box[0], box[2], across + 1).tolist(), np.linspace(box[1], box[3], up + 1).tolist()
    return [(west, south, east, north) for (south, north), (west, east) in product(pairwise(ys), pairwise(xs))]
