"""The command `fetch`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli.console import DONE, carry_out, say
from aftermap.apps.cli.options import Debug, Folder, Json


def fetch(
    out: Folder,
    date: Annotated[str, typer.Option(metavar="DAY", help="The disaster's first day, as in 2021-07-14.")],
    bbox: Annotated[str | None, typer.Option(metavar="W,S,E,N", help="The area, as a box in degrees.")] = None,
    boundary: Annotated[Path | None, typer.Option(metavar="FILE", help="The area, as a file of polygons.")] = None,
    place: Annotated[str | None, typer.Option(metavar="NAME", help="The area, by its name.")] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DAY", help="The last day for an image after. Default: 12 days on.")
    ] = None,
    before: Annotated[
        str | None, typer.Option(metavar="FIRST/LAST", help="The days for an image before. Default: the last 36.")
    ] = None,
    country: Annotated[
        list[str] | None, typer.Option(metavar="CODES", help="ISO codes, for population. Default: looked up.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLES", help="Some of sar, optical, dem, population, roads, buildings, facilities, places, zones."
        ),
    ] = None,
    skip: Annotated[list[str] | None, typer.Option(metavar="ROLES", help="Those to leave out.")] = None,
    margin_km: Annotated[float, typer.Option(metavar="KM", help="Roads and facilities reach this far out.")] = 10,
    max_cloud: Annotated[float, typer.Option(metavar="PERCENT", help="The most cloud in an optical scene.")] = 60,
    admin_level: Annotated[
        int | None, typer.Option(metavar="N", min=2, max=12, help="OpenStreetMap's level for zones.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be fetched, and its size.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before a large download.")] = False,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Download imagery, heights, population and maps into an event folder. Uses the network."""
    asked: dict[str, Any] = {"date": date, "bbox": bbox, "boundary": boundary, "place": place, "until": until}
    asked |= {"before": before, "countries": country or (), "only": only or (), "skip": skip or ()}
    asked |= {"margin_km": margin_km, "max_cloud": max_cloud, "admin_level": admin_level, "dry_run": dry_run}
    can_ask, waiting = _at_a_terminal() and not as_json, False

    def work() -> dict[str, Any]:
        from aftermap.api import fetching

        nonlocal waiting
        try:
            return fetching.fetch(out, **asked, yes=yes or waiting)
        except fetching.TooLargeError as error:
            if not can_ask:
                raise
            waiting = True
            return {"status": "waiting", "warnings": error.warnings}

    try:
        carry_out(work, _show, as_json=as_json, debug=debug)
    except typer.Exit as stop:
        if stop.exit_code != DONE or not waiting:
            raise
    # Asked between two runs, as the progress bar would draw over the question.
    typer.confirm("Download it?", abort=True, err=True)
    carry_out(work, _show, as_json=as_json, debug=debug)


def _at_a_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _show(document: dict[str, Any]) -> None:
    if document["status"] == "planned":
        say("Nothing was written. Leave out --dry-run to fetch it.")
    if document["status"] != "fetched":
        return
    folder = shlex.quote(document["folder"]) if sys.platform != "win32" else f'"{document["folder"]}"'
    say(f"{document['name']} is in {document['folder']}, with its sources and licences in sources.json.")
    if {"sar", "optical"} & set(document["roles"]):
        say(f"Next: aftermap assess {folder}")
    else:
        say(f"It holds no image of the disaster, so add a map: aftermap assess {folder} --layer flood=FILE")
