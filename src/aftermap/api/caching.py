"""Showing and clearing the cache."""

from typing import Any

from aftermap.plans import upkeep
from aftermap.plans.cache import Cache

_HOLDS = {
    "entries": "Layers and results",
    "files": "Rasters that steps wrote",
    "tiles": "Tiles of unfinished steps",
    "frames": "GeoDataFrames",
    "features": "Features for grading",
    "s3": "Copies of S3 objects",
}


def describe_cache() -> dict[str, Any]:
    folder = Cache.default().folder
    found = list(upkeep.parts_of(folder))
    sizes = {kind: [part.size for part in found if part.kind == kind] for kind in _HOLDS}
    return {
        "folder": str(folder),
        "bytes": sum(part.size for part in found),
        "limit_bytes": upkeep.size_limit(),
        "parts": {kind: {"holds": _HOLDS[kind], "count": len(x), "bytes": sum(x)} for kind, x in sizes.items()},
        "warnings": [],
    }


def clear_cache() -> dict[str, Any]:
    before = describe_cache()
    upkeep.clear(Cache.default().folder)
    after = describe_cache()
    left = ["What is left is in use by a running Aftermap, or cannot be removed by this user."] * bool(after["bytes"])
    return after | {"freed_bytes": max(before["bytes"] - after["bytes"], 0), "warnings": left}
