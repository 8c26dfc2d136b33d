"""The arguments and flags that commands share."""

from pathlib import Path
from typing import Annotated, TypeAlias

import typer

from aftermap.core.errors import InputError

Paths: TypeAlias = Annotated[
    list[Path] | None, typer.Argument(metavar="PATH...", help="Files, archives or folders.", show_default=False)
]
LayerFlags: TypeAlias = Annotated[
    list[str] | None, typer.Option("--layer", metavar="ROLE[@DATE]=PATH", help="State what a file is. Repeatable.")
]
SetFlags: TypeAlias = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Override a named default; `aftermap tools` lists them."),
]
Folder: TypeAlias = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder to write to.")]
OptionalFolder: TypeAlias = Annotated[
    Path | None, typer.Option("--out", "-o", metavar="DIR", help="Save the answer and its evidence here.")
]
Json: TypeAlias = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Debug: TypeAlias = Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")]


def layers_of(flags: list[str] | None) -> dict[str, list[str]]:
    layers: dict[str, list[str]] = {}
    for role, path in _pairs(flags, "--layer", "ROLE=PATH, such as flood=extent.geojson"):
        layers.setdefault(role, []).append(path)
    return layers


def settings_of(flags: list[str] | None) -> dict[str, str]:
    return dict(_pairs(flags, "--set", "NAME=VALUE, such as min_depth_m=0.5"))


def _pairs(flags: list[str] | None, flag: str, form: str) -> list[tuple[str, str]]:
    pairs = [text.partition("=") for text in flags or []]
    for name, sign, value in pairs:
        if not name or not value:
            raise InputError(f"{flag} {name}{sign}{value}: write it as {form}.")
    return [(name.strip(), value) for name, _, value in pairs]
