"""The dialects that can be listed and served, by name."""

import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aftermap.benchmarks.dialect import Dialect, Signature
from aftermap.core.errors import InputError
from aftermap.core.text import suggest

# Each module has `serve(Hosting) -> Served` and `signatures()`, and is imported only when it is asked for.
_MODULES = {"dora": "aftermap.benchmarks.dora.hosting", "geodisaster": "aftermap.benchmarks.geodisaster.hosting"}


@dataclass(frozen=True)
class Hosting:
    """What the user said when starting a server. A dialect has its own default for whatever is left out."""

    paths: tuple[Path, ...] = ()
    folder: Path | None = None
    data: Path | None = None
    model: str | None = None
    task: str | None = None


@dataclass(frozen=True)
class Served:
    dialect: Dialect
    readable: tuple[Path, ...]
    folder: Path
    # For a host, where the tools do not take paths.
    instructions: str | None = None


def open_dialect(name: str, hosting: Hosting) -> Served:
    served: Served = importlib.import_module(_module(name)).serve(hosting)
    return served


def signatures_of(name: str, group: str | None = None) -> list[Signature]:
    signatures: list[Signature] = importlib.import_module(_module(name)).signatures()
    groups = dict.fromkeys(each.group for each in signatures)
    if group is not None and group not in groups:
        raise InputError(f"--server {group}: {name} has no such server. {suggest(group, groups)}")
    return [each for each in signatures if group in (None, each.group)]


def describe_dialect(name: str) -> dict[str, Any]:
    """In the shape in which the native tools are listed."""
    tools = [
        {
            "name": each.name,
            "description": each.description,
            "input_schema": each.input_schema,
            "server": each.group,
            "returns": each.returns,
        }
        for each in signatures_of(name)
    ]
    return {"tools": tools, "settings": [], "workflows": []}


def _module(name: str) -> str:
    if name not in _MODULES:
        raise InputError(f"--toolset {name}: there is no such toolset. {suggest(name, ['native', *_MODULES])}")
    return _MODULES[name]
