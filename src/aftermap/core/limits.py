"""How large an input may be. Each limit lies above what users bring, and `AFTERMAP_LIMITS` changes it."""

import os
import re
from functools import cache
from typing import NamedTuple

import numpy as np

from aftermap.core.errors import InputError
from aftermap.core.text import suggest

VARIABLE = "AFTERMAP_LIMITS"


class Limit(NamedTuple):
    default: int
    counts: str


LIMITS = {
    "pixels": Limit(10**11, "pixels"),
    "bands": Limit(20_000, "bands"),
    "block_bytes": Limit(2**31, "bytes in one block of cells"),
    "features": Limit(50_000_000, "features"),
    "vertices": Limit(500_000_000, "vertices"),
    "shape_vertices": Limit(20_000_000, "vertices in one shape"),
    "centreline_cells": Limit(4_000_000, "cells along the middles of its roads"),
    "text_bytes": Limit(2**32, "bytes of text"),
    "sheet_cells": Limit(20_000_000, "cells in one sheet"),
    "document_bytes": Limit(2**28, "bytes"),
    "archive_bytes": Limit(2**35, "bytes when unpacked"),
    "archive_members": Limit(20_000, "members"),
    "archive_depth": Limit(4, "levels of archives"),
    "archive_ratio": Limit(500, "bytes unpacked for each byte stored"),
    "files": Limit(100_000, "files"),
    "folder_depth": Limit(40, "levels of folders"),
    "nesting": Limit(100, "levels of nesting"),
    "collection_depth": Limit(8, "levels of geometry collections"),
    "vrt_depth": Limit(8, "levels of virtual rasters"),
    "vrt_sources": Limit(200_000, "sources, with those of the virtual rasters inside it"),
    "plan_steps": Limit(2000, "steps"),
    "include_depth": Limit(16, "levels of included plans"),
    "for_each_items": Limit(5000, "items"),
    "expression_length": Limit(500, "characters"),
}


class OverLimitError(InputError):
    """An input is larger than a limit allows."""


def limit(name: str) -> int:
    return _stated(os.environ.get(VARIABLE, "")).get(name, LIMITS[name].default)


def require(name: str, amount: float, subject: object, *, or_more: bool = False) -> None:
    """`or_more` says that counting stopped at `amount`."""
    if amount > (most := limit(name)):
        raise OverLimitError(
            f"{subject}: has {'at least ' * or_more}{amount:,.0f} {LIMITS[name].counts}, and the limit is {most:,}. "
            f"{how_to_raise(name)}"
        )


def how_to_raise(name: str) -> str:
    return f"If that is intended, raise the limit with {VARIABLE}={name}=NUMBER."


def require_shallow(document: object, subject: object) -> None:
    """For parsed JSON or TOML, before anything recurses into it."""
    level, depth = [document], 0
    while level := [each for each in level if isinstance(each, dict | list | tuple)]:
        require("nesting", depth := depth + 1, subject, or_more=True)
        # By identity, so that a structure which repeats or holds itself does not multiply.
        distinct = {id(each): each for each in level}.values()
        level = [item for each in distinct for item in (each.values() if isinstance(each, dict) else each)]


class JsonDepth:
    """Follows the brackets of JSON text a piece at a time, without parsing it."""

    _OTHER_BYTES = bytes(set(range(256)) - set(b'[]{}"'))
    _STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], dtype=np.int8)

    def __init__(self, subject: object) -> None:
        self._subject, self._depth, self._quoted, self._escape = subject, 0, False, b""

    def feed(self, piece: bytes) -> None:
        if b"\\" in (piece := self._escape + piece):
            piece = piece.replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" * piece.endswith(b"\\")
        marks = np.frombuffer(piece.translate(None, self._OTHER_BYTES), dtype=np.uint8)
        if not len(marks):
            return
        quoted = np.logical_xor.accumulate(marks == ord('"')) ^ self._quoted
        depths = np.cumsum(self._STEPS[marks] * ~quoted, dtype=np.int32)
        require("nesting", self._depth + int(depths.max()), self._subject, or_more=True)
        self._depth, self._quoted = self._depth + int(depths[-1]), bool(quoted[-1])


def require_shallow_toml(text: str, subject: object) -> None:
    """The parser recurses into brackets, and takes quadratic time and memory over a dotted key."""
    bare = re.sub(r'''"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|#.*''', "s", text)
    JsonDepth(subject).feed(bare.encode())
    for key in re.finditer(r"[\w-]++(?:[ \t]*+\.[ \t]*+[\w-]++)*+", bare):
        require("nesting", key[0].count("."), subject)


@cache
def _stated(text: str) -> dict[str, int]:
    stated = {}
    for pair in text.replace(",", " ").split():
        name, _, number = pair.partition("=")
        if name not in LIMITS:
            raise InputError(f"{VARIABLE}: there is no limit '{name}'. {suggest(name, LIMITS)}")
        try:
            stated[name] = int(float(number))
        except (ValueError, OverflowError):
            stated[name] = 0
        if stated[name] < 1:
            raise InputError(f"{VARIABLE}: write {name}=NUMBER with a number from 1, such as {name}=2e9.")
    return stated
