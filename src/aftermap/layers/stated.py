"""What the user states about a file: `--layer` flags and `event.toml`."""

import datetime
import math
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from aftermap.core.addresses import is_address, local_only
from aftermap.core.errors import InputError
from aftermap.core.text import fold, suggest
from aftermap.layers.reading.documents import document_text, parse_toml
from aftermap.layers.source import Source
from aftermap.layers.vocabulary import IGNORE, ROLES, STANDARD_COLUMNS

EVENT_FILE = "event.toml"
_FORMAT = 1
_EVENT_KEYS = ("format", "name", "synthetic", "layers")
# In double quotes, the \f of maps\flood.tif is valid TOML for a control character.
_ESCAPED = str.maketrans({"\b": "/b", "\t": "/t", "\n": "/n", "\f": "/f", "\r": "/r"})
_NOT_STATED = ("found", "skip_layers", "outranked", "marks")
_LAYER_KEYS = tuple(field.name for field in fields(Source) if field.name not in _NOT_STATED)


@dataclass(frozen=True, kw_only=True)
class EventFile:
    name: str
    synthetic: bool
    sources: tuple[Source, ...]


def absolute(path: Path) -> Path:
    """Links are not followed: a file's name and its sidecars are those beside the link."""
    local_only(str(path))
    return Path(os.path.normpath(Path(os.path.expanduser(path)).absolute()))  # noqa: PTH111


def parse_layer_flag(text: str) -> Source:
    """`ROLE=PATH` or `ROLE@DATE=PATH`; `PATH#LAYER` picks one layer of a file that holds several."""
    where = f"--layer {text}"
    head, _, path = text.partition("=")
    if not path:
        raise InputError(f"{where}: write it as ROLE=PATH or ROLE@DATE=PATH, such as flood=extent.geojson.")
    role, dated, date = head.partition("@")
    file, _, layer = path.rpartition("#")
    picks_layer = file and layer and not absolute(Path(path)).exists() and Path(file).suffix
    return Source(
        path=str(absolute(Path(file if picks_layer else path))),
        role=stated_role(role, where),
        date=stated_date(date, where) if dated else None,
        layer=layer if picks_layer else None,
    )


def read_event_file(
    path: Path, admits: Callable[[Source], bool] = lambda _: True, locate: Callable[[str], str] = local_only
) -> EventFile:
    """Layers that are not admitted are left out, and their paths are not looked up. `locate` follows addresses."""
    text = document_text(path)[0]
    document = _folded(parse_toml(text, path), str(path))
    version = document.get("format", _FORMAT)
    if type(version) is not int or version < 1:
        raise InputError(f"{path}: 'format' must be a whole number from 1, not {version!r}.")
    if version > _FORMAT:
        raise InputError(f"{path}: has format {version}, and this Aftermap reads up to {_FORMAT}. Upgrade Aftermap.")
    if stray := [key for key in document if key in ROLES]:
        raise InputError(f"{path}: put '{stray[0]}' under a [layers] heading.")
    _check_keys(document, _EVENT_KEYS, str(path))
    entries, synthetic = document.get("layers", []), document.get("synthetic", False)
    if isinstance(entries, dict) and "path" not in entries:
        entries = [entry for key, given in entries.items() for entry in _by_role(key, given)]
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f"{path}: begin each layer with [[layers]], in double brackets, then give its path and role.")
    if not isinstance(synthetic, bool):
        raise InputError(f"{path}: 'synthetic' must be true or false, without quotes.")
    sources = []
    lines = [n for n, line in enumerate(text.split("\n"), start=1) if re.match(r"(?i)\s*\[\[\s*layers\s*\]\]", line)]
    for number, entry in enumerate(entries, start=1):
        where = (
            f"{path}, " + (f"from line {lines[number - 1]}, " if len(lines) == len(entries) else "") + f"layer {number}"
        )
        source = _source(_folded(entry, where), path.parent, where, locate)
        if admits(source):
            if not os.path.exists(source.path) and source.role != IGNORE:  # noqa: PTH110 - it bears a name too long
                raise InputError(f"{where}: {source.path} does not exist. {_why_absent(Path(source.path))}")
            sources.append(source)
    return EventFile(
        name=_text(document["name"], "name", str(path)) if "name" in document else "",
        synthetic=synthetic,
        sources=tuple(sources),
    )


def _folded(table: dict[str, Any], where: str) -> dict[str, Any]:
    """Keys without their case, and with spaces and hyphens as underscores."""
    folded: dict[str, Any] = {}
    for key, value in table.items():
        if (plain := re.sub(r"[ -]+", "_", key.strip().lower())) in folded:
            raise InputError(f"{where}: '{plain}' is given twice, once as '{key}'.")
        folded[plain] = value
    return folded


def _why_absent(path: Path) -> str:
    if any(re.fullmatch("[A-Za-z]:", part) for part in path.parts):
        return "It names a Windows drive; write the path from the folder of the event file."
    with suppress(OSError):
        for entry in path.parent.iterdir():
            if fold(path.name) in (fold(entry.name), fold(entry.stem)):
                return f"Did you mean '{entry.name}'? Case, accents and the ending count."
    return "Paths start from the folder of the event file."


def _by_role(key: str, given: Any) -> list[dict[str, Any]]:
    """The short form under `[layers]`: `flood = "a.tif"` or `"flood@before" = {path = "b.tif"}`."""
    role, _, date = key.partition("@")
    entries = [
        each if isinstance(each, dict) else {"path": each} for each in (given if isinstance(given, list) else [given])
    ]
    return [
        ({"name": key} if "role" in each else {"role": role, **({"date": date} if date else {})}) | each
        for each in entries
    ]


def _source(entry: dict[str, Any], folder: Path, where: str, locate: Callable[[str], str]) -> Source:
    _check_keys(entry, _LAYER_KEYS, where)
    if "path" not in entry:
        raise InputError(f"{where}: has no 'path'.")
    stated: dict[str, Any] = {}
    for key, value in entry.items():
        if key == "date":
            stated[key] = stated_date(str(value), where)
        elif key in ("nodata", "pixel_size_m", "scale", "offset"):
            stated[key] = _number(value, key, where)
        elif key == "path" and isinstance(value, str):
            stated[key] = _text(value.translate(_ESCAPED), key, where)
        elif key == "bands":
            if not isinstance(value, list) or not value:
                raise InputError(f'{where}: \'bands\' must be a list, as in ["blue", "green", "red", "nir"].')
            stated[key] = tuple(_text(name, key, where) for name in value)
        elif key in ("columns", "legend"):
            if not isinstance(value, dict):
                raise InputError(f"{where}: '{key}' must be a table, written in braces.")
            stated[key] = {name: _text(text, f"{key}.{name}", where) for name, text in value.items()}
        else:
            stated[key] = f"EPSG:{value}" if key == "crs" and type(value) is int else _text(value, key, where)
    if "columns" in stated:
        stated["columns"] = _folded(stated["columns"], f"{where}, columns")
        _check_keys(stated["columns"], STANDARD_COLUMNS, f"{where}, columns")
    if "role" in stated:
        stated["role"] = stated_role(stated["role"], where)
    # Backslashes are taken as separators everywhere, so that a folder made on Windows can travel.
    path = os.path.expanduser(stated["path"].replace("\\", "/"))  # noqa: PTH111
    stated["path"] = locate(path if is_address(path) else str(absolute(folder / path)))
    return Source(**stated)


def _check_keys(table: dict[str, Any], known: tuple[str, ...], where: str) -> None:
    for key in table:
        if key not in known:
            raise InputError(f"{where}: unknown key '{key}'. {suggest(key, known)}")


def _text(value: Any, key: str, where: str) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise InputError(f"{where}: '{key}' must be text in quotes, not {value!r}.")
    return value.strip()


def _number(value: Any, key: str, where: str) -> float | None:
    if type(value) not in (int, float):
        raise InputError(f"{where}: '{key}' must be a number, without quotes, not {value!r}.")
    if isinstance(value, int) and value.bit_length() > 64:
        raise InputError(f"{where}: '{key}' is too large.")
    if key in ("pixel_size_m", "scale") and not 0 < value < math.inf:
        raise InputError(f"{where}: '{key}' must be above 0.")
    # Cells that are not finite are always no data, and evidence is strict JSON.
    return float(value) if math.isfinite(value) else None


def stated_role(text: str, where: str) -> str:
    role = text.strip().lower().replace("-", "_").replace(" ", "_")
    if role not in (*ROLES, IGNORE):
        raise InputError(f"{where}: unknown role '{text}'. {suggest(text, (*ROLES, IGNORE))}")
    return role


def stated_date(text: str, where: str) -> str:
    word = text.strip().lower()
    if word in ("before", "after"):
        return word
    if re.fullmatch(r"[12]\d{3}|([12]\d{3}|-)-(0[1-9]|1[0-2])", word):
        return word
    try:
        return datetime.datetime.fromisoformat(word.upper()).date().isoformat()
    except ValueError:
        raise InputError(
            f"{where}: '{text}' is not a date. Write it as 2021-07-15, 2021-07, 2021, before or after."
        ) from None
