"""The published rules for the names of output files. Gold trajectories depend on them, collisions included."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

_LONGEST_BASE = 43


def digest(text: str, length: int = 6) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()[:length]


def stem(path: str) -> str:
    return PurePath(path).stem


def short_name(*parts: object, suffix: str = ".geojson") -> str:
    base = "_".join(str(part) for part in parts if part not in (None, "")).replace("/", "_").replace("\\", "_")
    return f"{base[: _LONGEST_BASE - len(suffix)].rstrip('_')}_{digest(base)}{suffix}"


def layer_name(name: str, count: int, columns: Iterable[str]) -> str:
    """`columns` are in the table's order, `geometry` among them."""
    path = PurePath(name)
    return f"{path.stem}_{digest('|'.join([str(count), *map(str, columns)]))}{path.suffix or '.geojson'}"


def figure_name(prefix: str, arguments: Mapping[str, Any]) -> str:
    """`arguments` are all of the tool's, in the signature's order."""
    return f"{prefix}_{digest(json.dumps(list(arguments.values()), sort_keys=True, ensure_ascii=False), 8)}.png"
