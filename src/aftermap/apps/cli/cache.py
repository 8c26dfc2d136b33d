"""The command `cache`."""

from typing import Annotated, Any, Literal

import typer

from aftermap.apps.cli import views
from aftermap.apps.cli.console import carry_out, say
from aftermap.apps.cli.options import Debug, Json


def cache(
    action: Annotated[Literal["show", "clear"], typer.Argument(metavar="[show|clear]")] = "show",
    clear: Annotated[bool, typer.Option("--clear", help="The same as `cache clear`.")] = False,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Show what the cache holds, or clear it."""

    def work() -> dict[str, Any]:
        from aftermap.api import caching

        return caching.clear_cache() if clear or action == "clear" else caching.describe_cache()

    carry_out(work, _show, as_json=as_json, debug=debug)


def _show(document: dict[str, Any]) -> None:
    if "freed_bytes" in document:
        say(f"Removed {_size(document['freed_bytes'])}.")
    say(f"{document['folder']} holds {_size(document['bytes'])}, of at most {_size(document['limit_bytes'])}.")
    rows = [[x["holds"], f"{x['count']:,}", _size(x["bytes"])] for x in document["parts"].values() if x["count"]]
    if rows:
        say()
        views.show_table(["Part", "Items", "Size"], rows)


def _size(count: int) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count} bytes"
