"""The arguments and flags that commands share."""

import re
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer
from typer.core import TyperCommand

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
Scheduler: TypeAlias = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Compute on this Dask cluster: tcp://HOST:PORT.")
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


class SeveralValues(TyperCommand):
    """Lets a list option take several values, `--labels A B C`, so that a shell pattern can follow it.

    Register with `app.command(cls=SeveralValues)`. The values end at the next option. `--layer` and `--set` still
    take one each, as in every other command.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        several = {flag for param in self.params if param.multiple for flag in param.opts} - {"--layer", "--set"}
        spread: list[str] = []
        flag = None
        for at, word in enumerate(args):
            if word == "--":
                spread += args[at:]
                break
            # A negative number is a value.
            if re.match(r"-(?![\d.]|$)", word):
                name = word.partition("=")[0]
                flag = name if name in several else None
            elif flag and spread[-1] != flag:
                spread.append(flag)
            spread.append(word)
        return super().parse_args(ctx, spread)
