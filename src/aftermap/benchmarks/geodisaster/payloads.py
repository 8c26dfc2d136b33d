"""A result as it is sent, and as an answer is built from it."""

import json
import math
import os
from collections.abc import Mapping
from typing import Any

_LONGEST_RESULT, _PREVIEW, _DECIMALS = 20_000, 2_000, 6


def plain(value: Any) -> Any:
    """In JSON's own types: keys as text, and null for a number that is not finite."""
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def bounded(result: Mapping[str, Any]) -> Mapping[str, Any]:
    text = json.dumps(result, ensure_ascii=False)
    if len(text) <= _LONGEST_RESULT:
        return result
    return {"_truncated": True, "_chars": len(text), "_preview": text[:_PREVIEW]}


def payload_of(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: payload_of(each) for key, each in value.items() if key != "sample_dir"}
    if isinstance(value, list):
        return [payload_of(each) for each in value]
    return round(value, _DECIMALS) if isinstance(value, float) else value
